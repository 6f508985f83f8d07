use foregate_cluster::View;
use foregate_model::values::quantity::Quantity;
use foregate_model::{Effect, FieldPath, Kind, Object};

use super::counts::{Shortage, is_created};
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "quota/object-count",
    summary: "A ResourceQuota has no room for an object, or for one that its controller makes",
    documentation: "\
A Deployment makes a ReplicaSet for each template, a CronJob a Job for each run, and a StatefulSet or DaemonSet a \
ControllerRevision. Where a quota such as `count/replicasets.apps` has no room for one, the workload is accepted and \
gets no new pods. A quota of zero `fails`, and one that is used up `waits`.

`check` also reports a new object that a quota counts itself, such as a Service under `services.loadbalancers`. It \
judges each against what is used now, and does not add up the objects of one release.

Raise the quota, or delete what is not needed. A lower `revisionHistoryLimit` frees ReplicaSets.",
    patches: &[],
    on: &[On::Workload(of_controller), On::Manifest(of_object)],
};

const ONE: Quantity = Quantity::from_units(1);

fn of_controller(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let made = match workload.kind {
        Kind::Deployment | Kind::Rollout => Kind::ReplicaSet,
        Kind::StatefulSet | Kind::DaemonSet => Kind::ControllerRevision,
        Kind::CronJob => Kind::Job,
        _ => return,
    };
    for shortage in
        Shortage::all(
            workload.namespace(),
            context,
            |key| if counts(key, made) { (ONE, ONE) } else { Default::default() },
        )
    {
        // A file's template lacks the API server's defaults, and so cannot be told from the stored one.
        let is_stored =
            |stored: View| !stored.workload(workload.kind, workload.namespace(), &workload.metadata.name).is_absent();
        if made == Kind::Job || !context.stored().map_or_else(|| view.retains(workload), is_stored) {
            let outcome = format!("will get no pods, since its {made} cannot be made");
            context.report(shortage.finding(FieldPath::of("metadata.name"), &outcome, Effect::OverQuota).stops_pods());
        }
    }
}

fn of_object(object: &Object, context: &mut Context) {
    let needed = |key: &str| match (key, object) {
        ("services.loadbalancers", Object::Service(service)) => u32::from(service.is_load_balancer()),
        ("services.nodeports", Object::Service(service)) => {
            service.spec.ports.iter().map(|port| u32::from(service.has_node_port(port))).sum()
        }
        // Pods and claims have rules of their own.
        _ => u32::from(counts(key, object.kind()) && !matches!(object.kind(), Kind::Pod | Kind::PersistentVolumeClaim)),
    };
    for shortage in Shortage::all(&object.meta().namespace, context, |key| (ONE * needed(key), ONE * needed(key))) {
        if is_created(object, context) {
            context.report(shortage.finding(
                FieldPath::of("metadata.name"),
                "will be refused by the API server",
                Effect::Refused,
            ));
        }
    }
}

fn counts(key: &str, kind: Kind) -> bool {
    match key.strip_prefix("count/") {
        Some(name) => name.split_once('.').unwrap_or((name, "")) == (kind.resource(), kind.group()),
        None => key == kind.resource(),
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn quota(key: &str, hard: u32, used: u32) -> String {
        object(
            "v1",
            "ResourceQuota",
            "few",
            &format!("spec: {{hard: {{{key}: {hard}}}}}, status: {{used: {{{key}: {used}}}}}"),
        )
    }

    #[test]
    fn a_deployment_needs_room_for_its_replica_set() {
        let (app, key) = (deployment("api", "", ""), "count/replicasets.apps");
        assert_says(&caught(RULE.id, &quota(key, 0, 0), &app), &["Fails Deny", "its ReplicaSet cannot be made"]);
        assert_says(&caught(RULE.id, &quota(key, 5, 5), &app), &["Waits Warn", "at least 6"]);
        assert_quiet(RULE.id, &quota(key, 5, 4), &app);
        assert_quiet(RULE.id, &quota("count/jobs.batch", 0, 0), &app);
    }

    #[test]
    fn a_new_object_needs_room_for_itself() {
        let (balanced, full) = (service("web", "type: LoadBalancer"), quota("services.loadbalancers", 1, 1));
        assert_says(&checked(RULE.id, &full, &balanced).unwrap(), &["Waits Warn", "refused by the API server"]);
        assert_eq!(checked(RULE.id, &(full.clone() + &balanced), &balanced), None);
        assert_eq!(checked(RULE.id, &full, &service("web", "")), None);
    }
}
