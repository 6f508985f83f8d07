//! Who will, or might, make an object that is not there yet.

use foregate_cluster::indexes::IndexKey;
use foregate_cluster::record::ReadScope;
use foregate_cluster::{Sought, View};
use foregate_model::kinds::access::Permission;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Doubt, Finding, Kind, KindSet, Labels, Meta, ObjectRef};

use super::near_miss::has_unused_near_miss;
use super::rights::{
    SEARCHED, empowered_account, has_named_writer, has_operator_that_creates, has_power, is_granted_in,
};

/// An installer has done its work by the time that a workload is this old.
const SETTING_UP: jiff::SignedDuration = jiff::SignedDuration::from_mins(10);
const SECRET_MAKERS: [Kind; 4] =
    [Kind::Certificate, Kind::ExternalSecret, Kind::SealedSecret, Kind::SecretProviderClass];
const POD_MAKERS: [&str; 5] = ["pods", "deployments", "statefulsets", "daemonsets", "jobs"];

/// Whether a known controller has been asked to make a Secret.
pub(crate) fn is_promised(namespace: &str, name: &str, view: View) -> bool {
    let index_key = IndexKey::of_maker(Kind::Secret, namespace, name);
    // One of these is often applied just before the pods, so they are read again before a warning.
    view.counts_as_read(KindSet::of(&SECRET_MAKERS), ReadScope::Namespace(namespace));
    view.maker_of(Kind::Secret, namespace, name).is_some()
        || view.ingresses().indexed_in(namespace, index_key).next().is_some()
        || [view.gateways(), view.listener_sets()]
            .into_iter()
            .any(|all| all.is_known() && all.indexed_in(namespace, index_key).next().is_some())
}

/// Lowers a finding about an absent ConfigMap or Secret where something unseen may make it.
pub(crate) fn unless_made(finding: Finding, kind: Kind, namespace: &str, name: &str, view: View) -> Finding {
    let is_copied = match kind {
        Kind::Secret => view.secrets().with_name(name).any(|each| is_replicated(&each.metadata)),
        _ => view.config_maps().with_name(name).any(|each| is_replicated(&each.metadata)),
    };
    if is_copied {
        return finding.doubt(Doubt::MayBeMade, Some("a replicator may copy it here".to_owned()));
    }
    let makers = if kind == Kind::Secret { &SECRET_MAKERS[..] } else { &[] };
    let doubt = operator_of(kind, namespace, name, view)
        .or_else(|| pod_that_makes(kind, namespace, name, view))
        .or_else(|| makers.iter().find_map(|maker| view.why_unknown(*maker)));
    finding.doubt(Doubt::MayBeMade, doubt)
}

fn pod_that_makes(kind: Kind, namespace: &str, name: &str, view: View) -> Option<String> {
    let account = empowered_account(namespace, power_to_create(kind), view)?;
    if has_unused_near_miss(kind, namespace, name, view) {
        return None;
    }
    Some(format!("ServiceAccount {account} may create {} here, so a pod may make it", kind.plural()))
}

fn power_to_create(kind: Kind) -> Permission {
    if kind == Kind::Secret { Permission::CreateSecrets } else { Permission::CreateConfigMaps }
}

/// Why an operator may make an absent object: its name derives from a custom resource, or the operator of one has the
/// right to. A near miss of a name that nothing else uses is better evidence than either.
pub(crate) fn operator_of(kind: Kind, namespace: &str, name: &str, view: View) -> Option<String> {
    let why = if view.derives_from_custom_resource(Sought::OtherObjects, namespace, name) {
        "its name derives from a custom resource, whose operator may make it".to_owned()
    } else if has_operator_that_creates(Sought::OtherObjects, &[kind.resource()], namespace, view) {
        format!("the operator of a custom resource in namespace {namespace} may create {}", kind.plural())
    } else {
        return None;
    };
    if has_unused_near_miss(kind, namespace, name, view) { None } else { Some(why) }
}

/// Whether an operator is evidently about to make an object that `needy` names, so that its absence is no finding.
pub(crate) fn is_awaited(kind: Kind, namespace: &str, name: &str, needy: &Meta, view: View) -> bool {
    is_new(needy, view)
        && view.derives_from_custom_resource(Sought::OtherObjects, namespace, name)
        && !has_unused_near_miss(kind, namespace, name, view)
}

/// Whether something that sets things up has been given the right to make a ConfigMap or a Secret: by its name, or to
/// an install Job, an init container, or a workload that is being installed beside `needy`.
pub(crate) fn has_installer(kind: Kind, name: &str, needy: &Workload, view: View) -> bool {
    let namespace = needy.namespace();
    let may_make_it = |each: &Workload| {
        let is_sibling = each.serves() && is_new(&each.metadata, view) && each.id() != needy.id();
        let sets_up = each.kind == Kind::Job && !each.is_finished() || !each.pod().init_containers.is_empty();
        (sets_up || is_sibling) && has_power(namespace, each.pod().account(), power_to_create(kind), view)
    };
    is_granted_in(namespace, power_to_create(kind), view)
        && view.workloads_in(namespace).take(SEARCHED).any(may_make_it)
        || has_named_writer(kind.resource(), namespace, name, view)
}

/// Whether any operator of the cluster has the right to make such objects. That is no reason to doubt a finding,
/// but one to give it a little time.
pub(crate) fn has_unknown_maker(kind: Kind, view: View) -> bool {
    let is_built_in = |name: &str| name.starts_with("system:") || matches!(name, "cluster-admin" | "admin" | "edit");
    let mut roles = view.cluster_roles().watched();
    roles.any(|role| role.powers.contains(&power_to_create(kind)) && !is_built_in(&role.metadata.name))
}

/// Whether whatever an object's installer makes may still be on its way.
pub fn is_new(meta: &Meta, view: View) -> bool {
    meta.creation_timestamp.is_none_or(|created| view.as_of().duration_since(created) < SETTING_UP)
}

/// An operator names the workloads and the pods that it makes after the custom resource.
pub(crate) fn workloads_made_for<'a>(resource: &ObjectRef, view: View<'a>) -> Vec<&'a Workload> {
    let is_its = |each: &&Workload| {
        each.source.is_none() && each.metadata.owner().is_some() && each.metadata.name.contains(&resource.name)
    };
    view.workloads_in(&resource.namespace).filter(is_its).collect()
}

/// Why an operator may make the pods that a Service or a budget selects by these labels.
pub(crate) fn operator_of_pods(selecting: &Meta, labels: &Labels, view: View) -> Option<String> {
    let namespace = selecting.namespace.as_str();
    let mut names = labels.iter().flat_map(|(key, value)| [key, value.as_str()]).chain([selecting.name.as_str()]);
    if names.any(|name| view.derives_from_custom_resource(Sought::Pods, namespace, name)) {
        return Some("its name or a label derives from a custom resource, whose operator may make the pods".to_owned());
    }
    if has_operator_that_creates(Sought::Pods, &POD_MAKERS, namespace, view) {
        return Some(format!("the operator of a custom resource in namespace {namespace} may create pods"));
    }
    None
}

/// The same, or why a pod may make them.
pub(crate) fn maker_of_pods(selecting: &Meta, labels: &Labels, view: View) -> Option<String> {
    operator_of_pods(selecting, labels, view).or_else(|| {
        let account = empowered_account(&selecting.namespace, Permission::CreatePods, view)?;
        Some(format!("ServiceAccount {account} may create pods here, so a pod may make them"))
    })
}

fn is_replicated(meta: &Meta) -> bool {
    let marks = ["/reflection-auto-enabled", "/replicate-to", "/replicate-to-matching", "kubed.appscode.com/sync"];
    meta.annotations.keys().any(|key| marks.iter().any(|mark| key.ends_with(mark)))
}

#[cfg(test)]
mod tests {
    use foregate_cluster::Cluster;
    use foregate_model::Verdict;
    use foregate_model::Verdict::{Suspect, Waits};
    use foregate_model::kinds::custom_resource::CustomResource;

    use crate::rules::testing::*;

    fn beside(kind: &str, name: &str, others: &str) -> Cluster {
        let mut stored = cluster(&(node("a", "", "") + others));
        let spec = serde_json::json!({"output": {"accountName": "runner"}});
        stored.add_custom_resource(&CustomResource::new("default", "example.com", kind, name).with_spec(&spec));
        stored
    }

    fn running_as(account: &str, stored: &Cluster) -> Verdict {
        judge_with("", stored, &deployment("api", "", &format!("serviceAccountName: {account}")))[0].finding.verdict
    }

    #[test]
    fn a_name_must_derive_from_a_custom_resource() {
        let database = beside("Database", "orders", "");
        for derived in ["orders-reader", "database-backup", "runner"] {
            assert_eq!(running_as(derived, &database), Suspect, "{derived}");
        }
        assert_eq!(running_as("billing", &database), Waits);
        assert_eq!(running_as("orders-reader", &beside("PrometheusRule", "orders", "")), Waits);
    }

    #[test]
    fn or_its_operator_must_have_the_right() {
        let role = |name: &str, creates: &str| {
            let rules = format!(
                "rules: [{{resources: [databases], verbs: [watch]}}, {{resources: [{creates}], verbs: [create]}}]"
            );
            object("rbac.authorization.k8s.io/v1", "ClusterRole", name, &rules)
        };
        let verdict = |kind: &str, role: String| running_as("billing", &beside(kind, "orders", &role));
        assert_eq!(verdict("Database", role("operator", "serviceaccounts")), Suspect);
        assert_eq!(verdict("Database", role("operator", "secrets")), Waits);
        assert_eq!(verdict("Queue", role("operator", "serviceaccounts")), Waits);
        assert_eq!(verdict("Database", role("admin", "serviceaccounts")), Waits);
    }

    #[test]
    fn a_near_miss_that_nothing_else_uses_beats_the_operator() {
        let account = object("v1", "ServiceAccount", "orders-reader", "");
        assert_eq!(running_as("orders-raeder", &beside("Database", "orders", &account)), Waits);
        let in_use = account + &deployment("other", "", "serviceAccountName: orders-reader");
        assert_eq!(running_as("orders-raeder", &beside("Database", "orders", &in_use)), Suspect);
    }

    #[test]
    fn a_backend_that_is_named_after_a_custom_resource_is_awaited() {
        let backend = "spec: {defaultBackend: {service: {name: orders-ui, port: {number: 80}}}}";
        let door = object("networking.k8s.io/v1", "Ingress", "door", backend);
        let is_told = |name: &str| {
            judge_with("", &beside("Board", name, ""), &door).iter().any(|each| each.rule == "ingress/backend-service")
        };
        assert_eq!([is_told("orders"), is_told("other")], [false, true]);
    }
}
