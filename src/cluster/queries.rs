//! Questions that span objects, answered from the indexes and in a stable order.

use super::Cluster;
use super::indexes::{Token, image_name, key};
use crate::model::autoscaler::AutoscalerStatus;
use crate::model::eksctl::FargateProfile;
use crate::model::ingress::Ingress;
use crate::model::policy::Webhook;
use crate::model::service::Service;
use crate::model::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use crate::model::workload::Workload;
use crate::model::{Kind, Labels};

fn sorted<'a, T, K: Ord>(found: impl Iterator<Item = &'a T>, key: impl Fn(&'a T) -> K) -> Vec<&'a T> {
    let mut found: Vec<&T> = found.collect();
    found.sort_by_key(|each| key(each));
    found
}

fn identity(workload: &Workload) -> (&str, &str, &'static str) {
    (workload.namespace(), &workload.metadata.name, workload.kind.name())
}

impl Cluster {
    pub fn workload(&self, kind: Kind, namespace: &str, name: &str) -> Option<&Workload> {
        self.workloads().get(namespace, &key(kind, name))
    }

    /// The workloads whose pod template has every label of a Service's selector.
    pub fn workloads_matching(&self, namespace: &str, selector: &Labels) -> Vec<&Workload> {
        let rarest = Token::labels(namespace, selector).min_by_key(|token| self.workloads().count_under(*token));
        sorted(
            rarest
                .into_iter()
                .flat_map(|token| self.workloads().indexed(token))
                .filter(|each| each.namespace() == namespace && each.pod_labels().includes(selector)),
            identity,
        )
    }

    /// The workloads that run an image, given by the last part of its repository.
    pub fn workloads_running<'a>(&'a self, image: &'a str) -> Vec<&'a Workload> {
        let runs = |workload: &&Workload| workload.pod().containers.iter().any(|each| image_name(&each.image) == image);
        sorted(self.workloads().indexed(Token::new("image", "", image)).filter(runs), identity)
    }

    pub fn daemon_sets(&self) -> impl Iterator<Item = &Workload> {
        self.workloads()
            .indexed(Token::new("kind", "", Kind::DaemonSet.name()))
            .filter(|each| each.kind == Kind::DaemonSet)
    }

    pub fn services_selecting(&self, namespace: &str, labels: &Labels) -> Vec<&Service> {
        let found = Token::labels(namespace, labels).flat_map(|token| self.services().indexed(token));
        sorted(
            found.filter(|each| {
                each.metadata.namespace == namespace && each.selects_pods() && labels.includes(&each.spec.selector)
            }),
            |each| &each.metadata.name,
        )
    }

    pub fn ingresses_routing_to(&self, namespace: &str, service: &str) -> Vec<&Ingress> {
        let routes = |ingress: &&Ingress| {
            ingress.metadata.namespace == namespace && ingress.routes().any(|route| route.service.name == service)
        };
        sorted(self.ingresses().indexed(Token::new("backend", namespace, service)).filter(routes), |each| {
            &each.metadata.name
        })
    }

    /// A namespace that is not stored still has the label with its name.
    pub fn namespace_matches(&self, namespace: &str, selector: &crate::model::selector::Selector) -> bool {
        selector.is_empty()
            || match self.namespaces().named(namespace) {
                Some(stored) => selector.matches(&stored.metadata.labels),
                None => selector.matches(&Labels::from_iter([("kubernetes.io/metadata.name", namespace.to_owned())])),
            }
    }

    /// The mutating webhooks that a workload's pods pass through, with their configuration's name.
    pub fn webhooks_mutating<'a>(&'a self, workload: &'a Workload) -> impl Iterator<Item = (&'a str, &'a Webhook)> {
        let all = self
            .mutating_webhooks()
            .all()
            .flat_map(|each| each.webhooks.iter().map(|hook| (each.metadata.name.as_str(), hook)));
        all.filter(|(_, hook)| {
            hook.sees_creation_of("", "pods")
                && hook.object_selector.matches(workload.pod_labels())
                && self.namespace_matches(workload.namespace(), &hook.namespace_selector)
        })
    }

    /// Whether Foregate's own mutating webhook is known to be registered for a namespace.
    pub fn is_patched_by_foregate(&self, namespace: &str) -> bool {
        let mut hooks = self.mutating_webhooks().all().flat_map(|each| &each.webhooks);
        hooks.any(|hook| hook.is_foregate() && self.namespace_matches(namespace, &hook.namespace_selector))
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

    pub fn fargate_profiles(&self) -> impl Iterator<Item = &FargateProfile> {
        self.eks_configs().all().flat_map(|config| &config.fargate_profiles)
    }

    pub fn autoscaler_statuses(&self) -> impl Iterator<Item = &AutoscalerStatus> {
        self.config_maps().indexed(Token::new("autoscaler", "", "")).filter_map(|each| each.autoscaler.as_deref())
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
    pub fn volumes_for(&self, claim: &PersistentVolumeClaim) -> Vec<&PersistentVolume> {
        let class = self.storage_class_name(claim);
        let suitable = |token| {
            sorted(self.volumes().indexed(token).filter(|volume| volume.suits(claim, class)), |each| {
                &each.metadata.name
            })
        };
        let reserved = suitable(Token::new("claim", &claim.metadata.namespace, &claim.metadata.name));
        if reserved.is_empty() { suitable(Token::new("free", "", class)) } else { reserved }
    }
}
