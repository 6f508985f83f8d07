use foregate_cluster::Lookup;
use foregate_model::findings::repair::Repair;
use foregate_model::values::text::{list, nearest};
use foregate_model::{FieldPath, Finding, Kind};

use crate::analysis::gateway::parent::Parent;
use crate::analysis::makers::is_new;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/class",
    summary: "A Gateway's class does not exist, or no controller has accepted it",
    documentation: "\
No controller acts on a Gateway until its GatewayClass exists and is accepted. Its status stays \"Waiting for \
controller\", and it gets no address. A class that has only just been created is left alone.

Correct `gatewayClassName`, or install the controller that the class names.",
    patches: &[],
    on: &[On::Listeners(check)],
};

fn check(parent: Parent, context: &mut Context) {
    let view = context.view;
    let name = &parent.object.spec.gateway_class_name;
    let field = FieldPath::of("spec.gatewayClassName");
    if parent.kind != Kind::Gateway || name.is_empty() {
        return;
    }
    let finding =
        |fault: &str| Finding::waits(field.clone(), format!("will get no address: GatewayClass {name} {fault}"));
    match view.gateway_classes().named(name) {
        Lookup::Absent => {
            let existing: Vec<&str> =
                view.gateway_classes().hints().all().map(|class| class.metadata.name.as_str()).collect();
            let meant = nearest(name, existing.iter().copied());
            context.report(
                finding("does not exist")
                    .all_evidence((!existing.is_empty()).then(|| format!("the cluster has {}", list(&existing))))
                    .fix(meant.map_or("use one of the cluster's classes, or create this one".to_owned(), |meant| {
                        format!("did you mean {meant}?")
                    }))
                    .repair(meant.map(|meant| Repair::suggest(field.clone(), meant))),
            );
        }
        Lookup::Found(class) => {
            let accepted = class.status.conditions.iter().find(|each| each.name == "Accepted");
            let controller = &class.spec.controller_name;
            context.report_all(accepted.and_then(|condition| {
                match condition.status.as_str() {
                    "False" => Some(
                        finding(&format!("was refused by its controller ({})", condition.reason))
                            .fix("cure what the class's status says"),
                    ),
                    "Unknown" if !is_new(&class.metadata, view) => Some(
                        finding("has not been accepted")
                            .fix(format!("install the controller {controller}, or correct the class's controllerName")),
                    ),
                    _ => None,
                }
            }));
        }
        Lookup::Unknown => {}
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    #[test]
    fn the_class_must_be_there_and_accepted() {
        let with = |status: &str| {
            let (old, conditions) = (
                "main, creationTimestamp: '1960-01-01T00:00:00Z'",
                format!("[{{type: Accepted, status: '{status}', reason: InvalidParameters}}]"),
            );
            object(
                VERSION,
                "GatewayClass",
                old,
                &format!("spec: {{controllerName: example.com/proxy}}, status: {{conditions: {conditions}}}"),
            )
        };
        assert_says(&caught(RULE.id, "", &gateway(HTTP)), &["Waits Warn", "GatewayClass main does not exist"]);
        assert_says(&caught(RULE.id, &with("False"), &gateway(HTTP)), &["InvalidParameters"]);
        assert_says(&caught(RULE.id, &with("Unknown"), &gateway(HTTP)), &["install the controller example.com/proxy"]);
        assert_quiet(RULE.id, &with("True"), &gateway(HTTP));
        assert_quiet(RULE.id, &class("example.com/proxy", ""), &gateway(HTTP));
    }
}
