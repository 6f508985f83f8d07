use foregate_cluster::{Lookup, View};
use foregate_model::{Finding, Kind};

use super::binding::claimed_volumes;
use crate::analysis::absence::absent;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/claim",
    summary: "A pod needs a PersistentVolumeClaim that does not exist",
    documentation: "\
The scheduler leaves a pod Pending while one of its claims is absent or is being deleted. A Pending pod has no address, \
so its Services have no endpoints and a load balancer's target group stays empty; the finding follows that chain.

A claim that a StatefulSet will make from its templates counts as there.

Create the claim in the pod's namespace, or correct `claimName`.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let namespace = workload.namespace();
    for (index, name) in claimed_volumes(workload) {
        let finding = |fault: &str| {
            let field = workload.field("spec.volumes").index(index).then("persistentVolumeClaim.claimName");
            Finding::waits(field, format!("will stay Pending: PersistentVolumeClaim {name} {fault}"))
        };
        let finding = match view.claims().get(namespace, name) {
            Lookup::Found(claim) if claim.metadata.is_terminating() => finding("is being deleted")
                .key(name)
                .fix("stop the pods that still use the claim, let it go, and create it again"),
            Lookup::Absent if !comes_from_template(namespace, name, view) => {
                absent(finding("does not exist"), view.claims(), namespace, name)
            }
            _ => continue,
        };
        context.report(finding.stops_pods());
    }
}

/// A StatefulSet names its claims `TEMPLATE-SET-ORDINAL`.
fn comes_from_template(namespace: &str, name: &str, view: View) -> bool {
    let Some((stem, _)) = name.rsplit_once('-').filter(|(_, ordinal)| ordinal.parse::<u32>().is_ok()) else {
        return false;
    };
    stem.match_indices('-').filter_map(|(at, _)| stem.get(..at).zip(stem.get(at + 1..))).any(|(template, set)| {
        let set = view.workload(Kind::StatefulSet, namespace, set).found();
        set.is_some_and(|set| set.spec.volume_claim_templates.iter().any(|each| each.metadata.name == template))
    })
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn claiming(name: &str) -> String {
        deployment("api", "", &format!("volumes: [{{name: v, persistentVolumeClaim: {{claimName: {name}}}}}]"))
    }

    #[test]
    fn an_absent_claim_is_followed_to_the_service() {
        let front = service("api", "selector: {app: api}");
        insta::assert_snapshot!(caught(RULE.id, &front, &claiming("files")), @r"
        Waits Warn: Deployment default/api will stay Pending: PersistentVolumeClaim files does not exist
        so Service default/api will have no endpoints
        fix: create PersistentVolumeClaim files in namespace default
        ");
        assert_quiet(RULE.id, &object("v1", "PersistentVolumeClaim", "files", ""), &claiming("files"));
    }

    #[test]
    fn a_stateful_set_will_make_its_own() {
        let set =
            object("apps/v1", "StatefulSet", "main-db", "spec: {volumeClaimTemplates: [{metadata: {name: data}}]}");
        assert_quiet(RULE.id, &set, &claiming("data-main-db-0"));
        caught(RULE.id, &set, &claiming("logs-main-db-0"));
    }
}
