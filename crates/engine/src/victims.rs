//! What one deletion or write at admission does to the objects that use its object.

use std::collections::BTreeSet;
use std::sync::Arc;

use foregate_cluster::Cluster;
use foregate_cluster::record::{Read, ReadScope};
use foregate_cluster::work_limit::WorkLimit;
use foregate_model::kinds::kind::Trait;
use foregate_model::{Meta, Object, ObjectRef};

use crate::apply_order::is_removed_later;
use crate::change::{Change, Write};
use crate::impact::Impact;
use crate::{Action, Engine, Judged, Outcome, OverLimit, safeguards};

/// How many of an object's users are judged.
pub const USER_LIMIT: usize = 500;
/// How many victims a warning names. No more users are judged on a small work limit.
pub const NAMED: usize = 3;

/// An object before and after a request. At least one is there.
pub struct ObjectChange {
    pub old: Option<Object>,
    pub new: Option<Object>,
    /// A deployment tool sends it, and will see to the rest of its release.
    pub is_from_a_tool: bool,
}

impl ObjectChange {
    pub fn object(&self) -> Option<&Object> {
        self.new.as_ref().or(self.old.as_ref())
    }

    /// Whether it takes nothing away, or only what is about to be put back.
    fn is_harmless(&self, cluster: &Cluster) -> bool {
        let Some(meta) = self.object().map(Object::meta) else { return true };
        meta.is_terminating()
            || cluster.namespaces().named(&meta.namespace).is_some_and(|each| each.metadata.is_terminating())
            || match (&self.old, &self.new) {
                (old, Some(new)) => !narrows(old.as_ref(), new),
                (old, None) => {
                    meta.owner().is_some()
                        || meta.is_recreated()
                        || old.as_ref().is_some_and(|old| has_successor(old, cluster))
                }
            }
    }

    /// Whether the request may be one step of a release's upgrade or removal, whose other steps reach this user.
    fn spares(&self, user: &Object, cluster: &Cluster) -> bool {
        let Some(object) = self.object() else { return true };
        let is_later = self.new.is_none() && is_removed_later(user.kind(), object.kind());
        let may_be_gone = !cluster.knowledge.is_current(user.kind());
        (self.is_from_a_tool || is_later || may_be_gone)
            && object.meta().releases().iter().any(|release| user.meta().releases().contains(release))
    }
}

/// Whether a write takes anything away. Most do not.
fn narrows(old: Option<&Object>, new: &Object) -> bool {
    match (old, new) {
        (Some(Object::ConfigMap(old)), Object::ConfigMap(new)) => old.data.keys().any(|key| !new.data.has(key)),
        (Some(Object::Secret(old)), Object::Secret(new)) => {
            old.written_keys().zip(new.written_keys()).is_some_and(|(old, new)| old.keys().any(|key| !new.has(key)))
        }
        (Some(Object::Service(old)), Object::Service(new)) => {
            old.spec.ports.iter().any(|port| !new.spec.ports.contains(port))
        }
        (Some(Object::Namespace(old)), Object::Namespace(new)) => old.metadata.labels != new.metadata.labels,
        (Some(Object::NodePool(old)), Object::NodePool(new)) => old.spec != new.spec,
        (Some(Object::ResourceQuota(old)), Object::ResourceQuota(new)) => old.spec != new.spec,
        (Some(Object::LimitRange(old)), Object::LimitRange(new)) => old.spec != new.spec,
        (Some(Object::NetworkPolicy(old)), Object::NetworkPolicy(new)) => old.spec != new.spec,
        _ => true,
    }
}

/// Whether its name ends in a hash of its contents, and a later one of the same stem is there.
fn has_successor(old: &Object, cluster: &Cluster) -> bool {
    let stem = |meta: &'_ Meta| {
        let (stem, hash) = meta.name.rsplit_once('-')?;
        let looks_random = hash.bytes().any(|byte| byte.is_ascii_digit()) || !hash.contains(['a', 'e', 'i', 'o', 'u']);
        if hash.len() >= 8 && looks_random { Some(stem.to_owned()) } else { None }
    };
    let meta = old.meta();
    let own = stem(old.meta());
    let succeeds = |other: &Meta| {
        other.name != meta.name && other.creation_timestamp >= meta.creation_timestamp && stem(other) == own
    };
    old.kind().has(Trait::HashedName)
        && own.is_some()
        && cluster.stored_in(old.kind(), &meta.namespace).any(|each| succeeds(each.meta()))
}

impl Engine {
    /// Warnings on the users that it harms. On a small `work_limit` it judges only a few.
    pub fn victims(&self, object_change: &ObjectChange, cluster: &Cluster, work_limit: usize) -> Outcome {
        let (Some(object), false) = (object_change.object(), object_change.is_harmless(cluster)) else {
            return Outcome::default();
        };
        let ids: BTreeSet<ObjectRef> =
            object_change.old.iter().chain(&object_change.new).flat_map(|each| cluster.dependents(each)).collect();
        let stored = ids.iter().filter_map(|id| cluster.stored(id.kind, &id.namespace, &id.name));
        let users: Vec<&Object> =
            stored.filter(|user| safeguards::is_judged(user) && !object_change.spares(user, cluster)).collect();
        if users.is_empty() {
            return Outcome::default();
        }
        let change = match &object_change.new {
            Some(new) => Change { written: vec![Write { object: new.clone(), replaces: None }], ..Change::default() },
            None => Change { removed: vec![object.id()], ..Change::default() },
        };
        // The request knows the old object better than the cache does, which may not even hold its kind.
        let mut before = cluster.clone();
        for old in object_change.old.iter() {
            before.insert(old.clone());
        }
        let after = change.applied_to(&before);
        let impact = Impact::new(self, &change, &before, &after);
        let clock = std::time::Instant::now();
        let mut outcome = Outcome::default();
        for (judged_so_far, user) in users.iter().enumerate().take(USER_LIMIT) {
            let is_first = outcome.findings.is_empty();
            if !is_first && object_change.new.is_none() && object.kind().has(Trait::NeededByEveryUser) {
                outcome.more_victims = users.iter().skip(judged_so_far).map(|each| each.id()).collect();
                break;
            } else if work_limit <= WorkLimit::BRIEF && judged_so_far == NAMED {
                return Outcome { over_limit: Some(OverLimit::Work), ..Outcome::default() };
            } else if clock.elapsed() > WorkLimit::TIME / 2 {
                break;
            }
            let harms = impact.on(user).into_iter().filter(|judged| judged.action_if_written() != Action::Patch);
            let warning = |judged: Judged| Judged { reads: to_confirm(&judged, object_change, is_first), ..judged };
            outcome.findings.extend(harms.map(warning));
        }
        outcome
    }
}

/// The first victim may have been deleted a moment ago, and what cures a write may have come just before it.
fn to_confirm(judged: &Judged, object_change: &ObjectChange, is_first: bool) -> Arc<[Read]> {
    let victim = &judged.object;
    let own = Read { kind: victim.kind, scope: ReadScope::Named(victim.namespace.clone(), victim.name.clone()) };
    let cures = judged.reads.iter().filter(|read| {
        object_change.new.as_ref().is_some_and(|new| new.kind() != read.kind) && !read.kind.is_workload()
    });
    cures.cloned().chain([own]).filter(|_| is_first).collect()
}

#[cfg(test)]
mod tests {
    use foregate_model::Kind;
    use foregate_testing::EditText;

    use super::*;
    use crate::config::Config;
    use crate::rules::testing::whatif::app;
    use crate::rules::testing::{
        annotated, any_pool, assert_says, cluster, deployment, node, object, parse, service, within,
    };

    /// Of deleting `old`, or of replacing it with `new`.
    fn messages(old: &str, new: Option<&str>, others: &str, is_from_a_tool: bool) -> String {
        let object_change =
            ObjectChange { old: parse(old).pop(), new: new.and_then(|new| parse(new).pop()), is_from_a_tool };
        let outcome =
            Engine::new(Config::default()).victims(&object_change, &cluster(&[old, others].concat()), WorkLimit::FULL);
        assert!(outcome.findings.iter().all(|judged| judged.action() == Action::Warn));
        outcome.findings.iter().map(Judged::message).collect()
    }

    fn deleting(old: &str, others: &str) -> String {
        messages(old, None, &(node("a", "", "") + others), false)
    }

    fn map(name: &str) -> String {
        object("v1", "ConfigMap", name, "")
    }

    fn reading(name: &str, more: &str) -> String {
        app("api", &format!("envFrom: [{{configMapRef: {{name: {name}, {more}}}}}]"), "", "a")
    }

    #[test]
    fn what_is_optional_or_will_be_put_back_is_not_missed() {
        assert_says(&deleting(&map("site"), &reading("site", "")), &["Deployment default/api keeps running"]);
        assert_eq!(deleting(&map("site"), &reading("site", "optional: true")), "");
        assert_eq!(
            deleting(
                &map("site, ownerReferences: [{apiVersion: a.test/v1, kind: Site, name: site}]"),
                &reading("site", "")
            ),
            ""
        );
        assert_eq!(deleting(&annotated(&map("site"), "helm.sh/hook: pre-upgrade"), &reading("site", "")), "");
        let going = object("v1", "Namespace", "default, deletionTimestamp: '2026-01-01T00:00:00Z'", "");
        assert_eq!(deleting(&map("site"), &(reading("site", "") + &going)), "");
    }

    #[test]
    fn a_hashed_config_map_may_go_once_its_successor_is_there() {
        let made = |name: &str, year: u16| map(&format!("{name}, creationTimestamp: '{year}-01-01T00:00:00Z'"));
        let beside =
            |other: String| deleting(&made("site-7d9c5b4f8k", 2025), &(reading("site-7d9c5b4f8k", "") + &other));
        assert_eq!(beside(made("site-m2h6t9bb5c", 2026)), "");
        assert_says(&beside(made("site-m2h6t9bb5c", 2024)), &["does not exist"]);
        assert_says(&beside(made("site-production", 2026)), &["does not exist"]);
    }

    #[test]
    fn a_deployment_tool_is_trusted_with_its_own_release() {
        let of = |release: &str, manifest: &str| {
            annotated(manifest, &format!("argocd.argoproj.io/tracking-id: '{release}:x'"))
        };
        let pruned =
            |release, is_tool| messages(&of("shop", &map("site")), None, &of(release, &reading("site", "")), is_tool);
        assert_eq!(pruned("shop", true), "");
        assert_says(&[pruned("shop", false), pruned("other", true)].concat(), &["does not existDeployment"]);

        let mut lagging = cluster(&of("shop", &reading("site", "")));
        lagging.knowledge.mark_lost(Kind::Deployment, "it could not be read again");
        let by_hand = ObjectChange { old: parse(&of("shop", &map("site"))).pop(), new: None, is_from_a_tool: false };
        assert!(Engine::new(Config::default()).victims(&by_hand, &lagging, WorkLimit::FULL).findings.is_empty());
    }

    #[test]
    fn a_pool_is_missed_by_the_pods_that_only_it_can_hold() {
        let pooled = app("api", "", "nodeSelector: {kubernetes.io/arch: arm64}", "p")
            + &node("p", "karpenter.sh/nodepool: general, kubernetes.io/arch: arm64", "")
            + &node("a", "", "");
        let only = |arch: &str| {
            any_pool().edit(
                "nodeClassRef",
                &format!("requirements: [{{key: kubernetes.io/arch, operator: In, values: [{arch}]}}], nodeClassRef"),
            )
        };
        assert_says(&messages(&any_pool(), None, &pooled, false), &["Deployment default/api will stay Pending"]);
        assert_says(
            &messages(&any_pool(), Some(&only("amd64")), &pooled, false),
            &["keeps running, but at its next restart will stay Pending"],
        );
        assert_eq!(messages(&any_pool(), Some(&only("arm64")), &pooled, false), "");
    }

    #[test]
    fn classes_claims_and_ports_have_their_users() {
        let class = object("scheduling.k8s.io/v1", "PriorityClass", "high", "value: 1");
        assert_says(
            &deleting(&class, &app("api", "", "priorityClassName: high", "a")),
            &["will be refused: there is no PriorityClass high"],
        );
        assert_eq!(deleting(&class, &app("api", "", "", "a")), "");

        let claim = object("v1", "PersistentVolumeClaim", "data-db-0", "spec: {volumeName: disk}");
        assert_says(
            &deleting(
                &claim,
                &app("api", "", "volumes: [{name: d, persistentVolumeClaim: {claimName: data-db-0}}]", "a"),
            ),
            &["data-db-0 does not exist"],
        );
        let set = deployment("db", "", "")
            .edit("Deployment", "StatefulSet")
            .edit("replicas: 1", "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]");
        let storage = |name| object("storage.k8s.io/v1", "StorageClass", name, "provisioner: example.com/disk");
        assert_says(&deleting(&storage("fast"), &(set.clone() + &claim)), &["no volume for another replica"]);
        assert_eq!(deleting(&storage("slow"), &(set + &claim + &storage("fast"))), "");

        let cart = |port: u16| within("store", &service("cart", &format!("ports: [{{port: {port}}}]")));
        let client = app("api", "env: [{name: CART, value: 'http://cart.store.svc:80'}]", "", "a");
        assert_says(&messages(&cart(80), Some(&cart(81)), &client, false), &["has no port 80"]);
        assert_says(&deleting(&cart(80), &client), &["Service store/cart is deleted"]);
    }

    #[test]
    fn a_gateway_its_class_and_a_grant_are_missed_by_their_routes() {
        let of = |kind: &str, name: &str, spec: &str| {
            object("gateway.networking.k8s.io/v1", kind, name, &format!("spec: {{{spec}}}"))
        };
        let all = [
            of("GatewayClass", "envoy", "controllerName: example.com/envoy"),
            of("Gateway", "front", "gatewayClassName: envoy, listeners: [{name: http, protocol: HTTP, port: 80}]"),
            of(
                "ReferenceGrant",
                "in, namespace: store",
                "from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: default}], to: [{group: '', kind: Service}]",
            ),
            of(
                "HTTPRoute",
                "shop",
                "parentRefs: [{name: front}], rules: [{backendRefs: [{name: cart, namespace: store, port: 80}]}]",
            ),
            within("store", &service("cart", "ports: [{port: 80}]")),
        ];
        for (deleted, victim) in [
            (0, "Gateway default/front"),
            (1, "HTTPRoute default/shop"),
            (2, "HTTPRoute default/shop"),
            (4, "HTTPRoute default/shop"),
        ] {
            assert_says(&deleting(&all[deleted], &all.concat()), &[victim]);
        }
    }
}
