use foregate_model::findings::repair::Repair;
use foregate_model::values::text::{are_numbered, nearest};
use foregate_model::{Effect, FieldPath, Finding, Object};

use crate::analysis::absence::{may_be_hand_written, similar_name};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/namespace",
    summary: "An object's namespace does not exist",
    documentation: "\
The API server refuses an object whose namespace is not there. `check` reports a namespace that neither the cluster \
nor the files have, and that no Argo CD Application or Flux HelmRelease is told to create. A near miss of another \
namespace `waits`. Any other is `suspect`, since `helm install --create-namespace` may make it, and is reported on one workload, against \
a live cluster or a snapshot.

Correct the name, or add the Namespace to the release.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    let view = context.view;
    let name = object.meta().namespace.as_str();
    // A cluster file that was written by hand may have a namespace's workloads, and not the namespace.
    if name.is_empty()
        || !view.namespaces().named(name).is_absent()
        || context.before().workloads_in(name).next().is_some()
    {
        return;
    }
    let others = || view.namespaces().all().map(|each| each.metadata.name.as_str());
    let field = FieldPath::of("metadata.namespace");
    let outcome = format!("will be refused by the API server: namespace {name} does not exist");
    let is_first = || view.workloads_in(name).next().is_some_and(|first| first.id() == object.id());
    let is_telling =
        || !may_be_hand_written(view) || similar_name(name, others().collect::<Vec<_>>().into_iter()).is_some();
    let finding = match nearest(name, others().filter(|other| !are_numbered(name, other))) {
        Some(meant) => Finding::waits(field.clone(), outcome)
            .fix(format!("did you mean {meant}?"))
            .repair(Repair::suggest(field, meant)),
        None if is_first() && is_telling() => {
            Finding::suspect(field, outcome).fix(format!("create namespace {name}, or add it to the release"))
        }
        None => return,
    };
    context.report(finding.effect(Effect::Refused));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn the_cluster_must_have_it() {
        let here = object("v1", "Namespace", "payments", "");
        let app = |namespace: &str| {
            deployment("api", "", "").edit("{name: api}", &format!("{{name: api, namespace: {namespace}}}"))
        };
        assert_says(&checked(RULE.id, &here, &app("payment")).unwrap(), &["Waits Warn", "did you mean payments?"]);
        assert_says(&checked(RULE.id, &here, &app("payments-prod")).unwrap(), &["Suspect Warn"]);
        assert_eq!(checked(RULE.id, &here, &app("payments")), None);
        assert_eq!(checked(RULE.id, &here, &app("search")), None);
        let mut real = cluster(&here);
        real.version = Some("v1.34.3".into());
        let told = checked_in(RULE.id, &real, parse(&app("search")), &app("search"));
        assert_says(&told.unwrap(), &["Suspect Warn", "create namespace search"]);
    }
}
