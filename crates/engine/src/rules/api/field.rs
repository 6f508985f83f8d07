use foregate_model::findings::repair::{Edit, Repair};
use foregate_model::kinds::manifest::{Meant, UnknownField};
use foregate_model::values::version::NEWEST_KNOWN;
use foregate_model::{Doubt, Effect, Finding, Object};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/field",
    summary: "An object has a field that its kind does not have",
    documentation: "\
`kubectl apply` refuses an object with an unknown field. Other tools drop the field in silence, and the setting is \
lost. The finding names the nearest right field, or the place where this one belongs. Only built-in kinds are known, \
and only `check` sees this, since the webhook is sent the object without the field.

A near miss `fails`, and so does any unknown field if the cluster is no newer than Foregate's schema. Otherwise the \
field may be a new one, and the verdict is `suspect`.

Correct the field's name or its indentation.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    for UnknownField { field, meant } in object.meta().manifest.iter().flat_map(|manifest| &manifest.unknown_fields) {
        let (repair, fix) = match meant {
            Some(Meant::Spelling(name)) => {
                let rename = Repair::suggest_edits(
                    format!("renamed {field} to {name}"),
                    vec![Edit::Rename(field.clone(), name)],
                );
                (Some(rename), format!("did you mean {name}?"))
            }
            Some(Meant::Place(place)) if place.steps().is_empty() => {
                (None, "move it to the top of the object".to_owned())
            }
            Some(Meant::Place(place)) => (None, format!("check its indentation: {place} has a field of this name")),
            None => (None, "remove it; `kubectl explain` lists the fields".to_owned()),
        };
        let versions = context.view.possible_versions();
        let is_sure = *versions.end() <= NEWEST_KNOWN || repair.is_some() && *versions.start() <= NEWEST_KNOWN;
        let why = if !is_sure { Some(format!("a Kubernetes newer than 1.{NEWEST_KNOWN} may have it")) } else { None };
        let outcome = format!("has the unknown field {field}, which kubectl refuses and other tools drop");
        context.report(
            Finding::fails(field.clone(), outcome)
                .effect(Effect::Refused)
                .fix(fix)
                .repair(repair)
                .doubt(Doubt::Unseen, why),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn told(cluster: &str, manifest: &str) -> String {
        checked(RULE.id, cluster, manifest).unwrap()
    }

    #[test]
    fn a_near_miss_gets_the_right_name() {
        assert_says(&told("", &deployment("api", "", "nodeselector: {a: b}")), &["Fails Warn", "mean nodeSelector?"]);
        assert_eq!(checked(RULE.id, "", &deployment("api", "", "nodeSelector: {nodeselector: b}, unset: null")), None);
        let scaler = object("autoscaling/v2", "HorizontalPodAutoscaler", "api", "spec: {maxReplica: 3}");
        assert_says(&told("", &scaler), &["HorizontalPodAutoscaler default/api", "mean maxReplicas?"]);
        let json = r#"{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}, "spec": {"ports": [{}, {"targetport": 1}]}}"#;
        assert_says(&told("", json), &["spec.ports[1].targetport"]);
    }

    #[test]
    fn any_other_may_be_new_unless_the_version_is_known() {
        let (app, known) =
            (deployment("api", "volumes: [{name: a}]", ""), node_with("a", "nodeInfo: {kubeletVersion: v1.33.0}"));
        assert_says(&told("", &app), &["Suspect Warn", "spec.template.spec has a field of this name"]);
        assert_says(&told(&known, &app), &["Fails Warn"]);
        assert_says(&told("", &deployment("api", "", "livenessProbe: {}")), &["spec.template.spec.containers has"]);
    }

    #[test]
    fn what_a_tool_takes_away_is_left_alone() {
        assert_eq!(checked(RULE.id, "", &object("v1", "Secret", "login", "sops: {version: a}, $patch: replace")), None);
    }
}
