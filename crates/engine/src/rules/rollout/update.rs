//! Recognises a rolling update in which no old pod may stop before a new one is ready.

use foregate_model::kinds::workload::Workload;
use foregate_model::values::port::IntOrString;
use foregate_model::{Kind, hash_of};

use crate::analysis::pods::Pods;
use crate::rules::Context;

/// The cure for all of them.
pub const MAKE_WAY: &str = "set spec.strategy.rollingUpdate.maxUnavailable to 1, so that an old pod makes way first";

pub struct SurgeOnly {
    /// Whether the template is known to change, or to have changed. If not, the next update is meant.
    pub is_under_way: bool,
    /// Whether the old pods are among the cluster's, rather than only their Deployment.
    pub sees_old_pods: bool,
    /// Why no pod may be unavailable.
    pub evidence: String,
}

impl SurgeOnly {
    pub fn of(pods: &Pods, context: &Context) -> Option<Self> {
        let workload = pods.workload;
        let before = context.before();
        let strategy = &workload.spec.strategy;
        let replicas = workload.replicas();
        if workload.kind != Kind::Deployment || strategy.name == "Recreate" || workload.spec.paused || replicas == 0 {
            return None;
        }
        let default = IntOrString::Text("25%".to_owned());
        let [surge, unavailable] = [&strategy.rolling_update.max_surge, &strategy.rolling_update.max_unavailable]
            .map(|each| each.as_ref().unwrap_or(&default));
        // With both at zero, the controller lets one pod go.
        if hundredths(unavailable, replicas)? >= 100 || hundredths(surge, replicas)? == 0 {
            return None;
        }
        let stored = before.workload(Kind::Deployment, workload.namespace(), &workload.metadata.name).found()?;
        let groups = || before.pods_of(workload).filter(|group| !group.pod_info.terminating);
        let bound = groups().flat_map(|group| &group.nodes).filter(|node| !node.is_empty()).count();
        // Scaling down frees room by itself.
        if stored.replicas() > replicas || stored.replicas() == 0 || bound > replicas as usize {
            return None;
        }
        let is_stalled = stored.status.updated_replicas < stored.status.replicas
            && groups().any(|group| group.nodes.iter().any(|node| node.is_empty()));
        let evidence = match unavailable {
            IntOrString::Int(_) => "maxUnavailable is 0, so no old pod stops until a new one is ready".to_owned(),
            IntOrString::Text(share) => format!(
                "maxUnavailable is {share} of {replicas}, which rounds down to 0, so no old pod stops until a new one is ready"
            ),
        };
        let is_under_way = is_stalled || essence(stored) != essence(workload);
        if bound > 0 || is_under_way { Some(Self { is_under_way, sees_old_pods: bound > 0, evidence }) } else { None }
    }

    pub fn hangs(&self) -> &'static str {
        if self.is_under_way { "will never finish its rolling update" } else { "will hang at its next rolling update" }
    }
}

/// A count or percentage of the replicas, in hundredths of a pod.
fn hundredths(amount: &IntOrString, replicas: u32) -> Option<i64> {
    match amount {
        IntOrString::Int(count) => Some(i64::from(*count) * 100),
        IntOrString::Text(share) => share.strip_suffix('%')?.parse::<i64>().ok()?.checked_mul(replicas.into()),
    }
}

/// The parts of a template that read the same in a file and, with its defaults, from the API server.
pub fn essence(workload: &Workload) -> u64 {
    let spec = workload.pod();
    let containers: Vec<_> = spec
        .all_containers()
        .map(|(_, each)| (&each.name, &each.image, &each.resources, &each.env, each.ports.len()))
        .collect();
    hash_of((
        workload.pod_labels(),
        containers,
        &spec.affinity,
        &spec.node_selector,
        &spec.tolerations,
        spec.volumes.len(),
    ))
}
