//! The labels that the API server and the workload controllers add to a template's own.

use std::borrow::Cow;

use super::workload::Workload;
use crate::{Kind, Labels};

/// Stands for a hash, a uid or a time, which only a wildcard can be meant to match.
const GENERATED: &str = "00000000";

impl Workload {
    /// The labels that its first pod has when it is created.
    pub fn labels_of_new_pod(&self) -> Cow<'_, Labels> {
        let name = match self.metadata.name.as_str() {
            name if name.is_empty() || name == self.metadata.generate_name => {
                [&self.metadata.generate_name, GENERATED].concat()
            }
            name => name.to_owned(),
        };
        let of_job = |name: &str| {
            let names = ["job-name", "batch.kubernetes.io/job-name"].map(|key| (key, name.to_owned()));
            let uids = ["controller-uid", "batch.kubernetes.io/controller-uid"].map(|key| (key, GENERATED.to_owned()));
            [names, uids].concat()
        };
        let added = match self.kind {
            // A Job with a selector is stored, and has the labels already, or has asked for none.
            Kind::Job if self.spec.selector.is_none() => of_job(&name),
            Kind::CronJob if self.spec.selector.is_none() => of_job(&format!("{name}-{GENERATED}")),
            Kind::Deployment => vec![("pod-template-hash", GENERATED.to_owned())],
            Kind::StatefulSet => vec![
                ("statefulset.kubernetes.io/pod-name", format!("{name}-0")),
                ("apps.kubernetes.io/pod-index", "0".to_owned()),
                ("controller-revision-hash", format!("{name}-{GENERATED}")),
            ],
            _ => return Cow::Borrowed(self.pod_labels()),
        };
        let mut labels = self.pod_labels().clone();
        for (key, value) in added.into_iter().filter(|(key, _)| !self.pod_labels().has(key)) {
            labels.insert(key, value);
        }
        Cow::Owned(labels)
    }
}

/// Labels that controllers put on pods, and that no template shows.
const ADDED_BY_CONTROLLERS: &[&str] = &[
    "pod-template-hash",
    "rollouts-pod-template-hash",
    "controller-revision-hash",
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "job-name",
    "batch.kubernetes.io/job-name",
    "controller-uid",
    "batch.kubernetes.io/controller-uid",
    "batch.kubernetes.io/job-completion-index",
    "eks.amazonaws.com/fargate-profile",
    "security.istio.io/tlsMode",
    "service.istio.io/canonical-name",
    "topology.kubernetes.io/zone",
];

pub fn is_added_by_controller(key: &str) -> bool {
    ADDED_BY_CONTROLLERS.contains(&key)
}
