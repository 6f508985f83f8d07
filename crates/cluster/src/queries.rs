//! Questions that the scheduler and the view share.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use foregate_model::kinds::autoscaler::AutoscalerStatus;
use foregate_model::kinds::eksctl::FargateProfile;
use foregate_model::kinds::mutator::Webhook;
use foregate_model::kinds::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::{likeliest, list};
use foregate_model::values::version::{OLDEST_KNOWN, minor};
use foregate_model::{Kind, Labels, Meta, ObjectRef};

use crate::Cluster;
use crate::indexes::{IndexKey, image_name};

impl Cluster {
    /// The workloads that run an image, given by the last part of its repository.
    pub fn workloads_running<'a>(&'a self, image: &'a str) -> impl Iterator<Item = &'a Workload> {
        let runs = move |each: &&Workload| each.pod().containers.iter().any(|each| image_name(&each.image) == image);
        self.workloads().indexed(IndexKey::new("image", "", image)).filter(runs)
    }

    /// The workload in its own right that a Pod, a ReplicaSet or a Job belongs to, or else the object itself.
    pub fn top_of(&self, id: &ObjectRef) -> ObjectRef {
        let owner = match id.kind {
            _ if self.stored(id.kind, &id.namespace, &id.name).is_some() => None,
            Kind::ReplicaSet if self.ids(id.kind).contains(id) => {
                id.name.rsplit_once('-').map(|(name, _)| (Kind::Deployment, name.to_owned()))
            }
            Kind::Pod | Kind::Job => self.unhealthy.get(id).map(|each| each.workload.clone()).or_else(|| {
                self.pods.named(&id.namespace, &id.name).filter(|_| id.kind == Kind::Pod)?.1.workload.clone()
            }),
            _ => None,
        };
        let owner = owner.map(|(kind, name)| ObjectRef::new(kind, &id.namespace, &name)).filter(|owner| owner != id);
        match owner {
            Some(owner) => self.top_of(&owner),
            None => id.clone(),
        }
    }

    /// What to say of a name that nothing of its kind has.
    pub fn why_absent(&self, id: &ObjectRef) -> String {
        if !self.knowledge.knows_in(id.kind, &id.namespace) {
            return self.knowledge.why_unsure(id.kind);
        }
        let all: BTreeSet<ObjectRef> = self.ids(id.kind).into_iter().collect();
        let (here, elsewhere): (Vec<_>, Vec<_>) = all.iter().partition(|each| each.namespace == id.namespace);
        let near = likeliest(&id.name, here.iter().map(|each| each.name.as_str()));
        let homes: Vec<&str> =
            elsewhere.iter().filter(|each| each.name == id.name).map(|each| each.namespace.as_str()).collect();
        let homes = if !homes.is_empty() {
            Some(format!("; there is one of that name in namespace {}", list(homes)))
        } else {
            None
        };
        let near = if !near.is_empty() { Some(format!("; the nearest names are {}", list(near))) } else { None };
        format!("there is no {id}{}{}", homes.unwrap_or_default(), near.unwrap_or_default())
    }

    pub fn daemon_sets(&self) -> impl Iterator<Item = &Workload> {
        self.workloads()
            .indexed(IndexKey::new("kind", "", Kind::DaemonSet.name()))
            .filter(|each| each.kind == Kind::DaemonSet)
    }

    /// A namespace that is not stored still has the label with its name.
    pub fn namespace_matches(&self, namespace: &str, selector: &foregate_model::values::selector::Selector) -> bool {
        selector.is_empty()
            || match self.namespaces().named(namespace) {
                Some(stored) => selector.matches(&stored.metadata.labels),
                None => selector.matches(&Labels::from_iter([("kubernetes.io/metadata.name", namespace.to_owned())])),
            }
    }

    /// Whether Foregate's own mutating webhook is known to be registered for a namespace.
    pub fn is_patched_by_foregate(&self, namespace: &str) -> bool {
        let mut hooks = self.mutating_webhooks().all().flat_map(|each| &each.webhooks);
        hooks.any(|hook| hook.is_foregate() && self.namespace_matches(namespace, &hook.namespace_selector))
    }

    /// Foregate's own webhooks by their route, or `None` where the kind is unknown.
    pub fn own_webhooks(&self) -> [(&'static str, Option<Vec<&Webhook>>); 2] {
        let validating = self.validating_webhooks().all().flat_map(|each| &each.webhooks);
        let mutating = self.mutating_webhooks().all().flat_map(|each| &each.webhooks).filter(|hook| hook.is_foregate());
        [
            ("validate", self.knowledge.knows(Kind::ValidatingWebhookConfiguration).then(|| validating.collect())),
            ("mutate", self.knowledge.knows(Kind::MutatingWebhookConfiguration).then(|| mutating.collect())),
        ]
    }

    /// Whether Foregate's validating webhook is registered, and its selectors leave an object out.
    pub fn is_kept_from_foregate(&self, meta: &Meta) -> bool {
        let mut hooks = self.validating_webhooks().all().flat_map(|each| &each.webhooks).peekable();
        let knows_labels = self.namespaces().named(&meta.namespace).is_some();
        let sees_namespace = |selector| !knows_labels || self.namespace_matches(&meta.namespace, selector);
        hooks.peek().is_some()
            && !hooks.any(|hook| hook.object_selector.matches(&meta.labels) && sees_namespace(&hook.namespace_selector))
    }

    pub fn is_eks(&self) -> bool {
        match &self.version {
            Some(version) if version.contains("-eks-") => true,
            _ => {
                self.pods.has_eks_nodes()
                    || !self.eks_configs().is_empty()
                    || !self.ec2_node_classes().is_empty()
                    || !self.auto_node_classes().is_empty()
            }
        }
    }

    /// The control plane's minor version, by the API server's own word or else an eksctl file's.
    pub fn minor_version(&self) -> Option<u32> {
        let planned = || self.eks_configs().all().find_map(|config| config.metadata.version.as_ref()?.as_str());
        self.version.as_deref().or_else(planned).and_then(minor)
    }

    /// The minor versions that the control plane may have. It is never behind a kubelet, nor over three ahead.
    pub fn possible_versions(&self) -> RangeInclusive<u32> {
        if let Some(known) = self.minor_version() {
            return known..=known;
        }
        let kubelets = || self.pods.nodes().filter_map(|node| minor(&node.status.node_info.kubelet_version));
        let oldest = kubelets().max().unwrap_or(OLDEST_KNOWN);
        oldest..=kubelets().min().map_or(u32::MAX, |least| least.saturating_add(3).max(oldest))
    }

    /// Whether a workload speaks for the whole cluster. A tenant can run any image, but cannot grant cluster-wide
    /// rights. A cluster file without Kubernetes' own bindings is taken at its word.
    pub fn is_platforms(&self, workload: &Workload) -> bool {
        let bindings = self.cluster_role_bindings();
        let account = workload.pod().account();
        workload.namespace() == "kube-system"
            || bindings.named("cluster-admin").is_none()
            || bindings.indexed(IndexKey::new("subject", workload.namespace(), account)).next().is_some()
    }

    pub(crate) fn autoscalers(&self) -> impl Iterator<Item = &Workload> {
        self.workloads_running("cluster-autoscaler").filter(|each| self.is_platforms(each))
    }

    pub fn fargate_profiles(&self) -> impl Iterator<Item = &FargateProfile> {
        self.eks_configs().all().flat_map(|config| &config.fargate_profiles)
    }

    /// The autoscaler writes its status in its own namespace. Anybody may write one of a similar name elsewhere.
    pub fn autoscaler_statuses(&self) -> impl Iterator<Item = &AutoscalerStatus> {
        let is_its_own = |namespace: &str| {
            matches!(namespace, "kube-system" | "cluster-autoscaler")
                || self.autoscalers().any(|each| each.namespace() == namespace)
        };
        let maps = self.config_maps().indexed(IndexKey::new("autoscaler", "", ""));
        maps.filter(move |each| is_its_own(&each.metadata.namespace)).filter_map(|each| each.autoscaler.as_deref())
    }

    /// The class that a claim has or will be given. Of several defaults, the newest wins.
    pub fn storage_class_name<'a>(&'a self, claim: &'a PersistentVolumeClaim) -> &'a str {
        let default = || {
            self.storage_classes()
                .all()
                .filter(|class| class.is_default())
                .max_by_key(|class| class.metadata.creation_timestamp)
        };
        claim.class_name().or_else(|| default().map(|class| class.metadata.name.as_str())).unwrap_or_default()
    }

    pub fn storage_class_of(&self, claim: &PersistentVolumeClaim) -> Option<&StorageClass> {
        self.storage_classes().named(self.storage_class_name(claim))
    }

    /// The existing volumes that an unbound claim could be bound to.
    pub fn volumes_for<'a, 'c>(
        &'a self,
        claim: &'c PersistentVolumeClaim,
    ) -> impl Iterator<Item = &'a PersistentVolume> + use<'a, 'c> {
        let reserved =
            IndexKey::of_reference(Kind::PersistentVolumeClaim, &claim.metadata.namespace, &claim.metadata.name);
        let free = IndexKey::new("free", "", self.storage_class_name(claim));
        self.suitable(claim, if self.suitable(claim, reserved).next().is_some() { reserved } else { free })
    }

    /// The volumes under an index key that suit a claim.
    pub fn suitable<'a, 'c>(
        &'a self,
        claim: &'c PersistentVolumeClaim,
        index_key: IndexKey,
    ) -> impl Iterator<Item = &'a PersistentVolume> + use<'a, 'c> {
        self.volumes().indexed(index_key).filter(|volume| volume.suits(claim, self.storage_class_name(claim)))
    }
}
