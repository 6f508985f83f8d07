//! Which unknown mutators keep faults from being denied.

use std::collections::BTreeSet;

use foregate_cluster::Cluster;
use foregate_model::kinds::workload::Workload;

use crate::Engine;
pub use crate::analysis::mutators::UnknownMutator;
use crate::analysis::mutators::UnknownMutators;
use crate::batch::Batch;

impl Engine {
    /// For a caller that settles findings by dry runs of Pods. What those show then weakens nothing.
    pub fn with_pod_dry_runs(self, has_pod_dry_runs: bool) -> Self {
        Self { has_pod_dry_runs, ..self }
    }

    /// Those that see any pods of the cluster.
    pub fn weakening_mutators(&self, cluster: &Cluster) -> BTreeSet<UnknownMutator> {
        let mut all = cluster.with_view(|view| UnknownMutators::read(view, &self.config.settings).all());
        all.retain(|mutator| self.is_weakened_by(mutator));
        all
    }

    /// Notes, for each namespace, those that see the pods of these workloads.
    pub(crate) fn note_weakened<'w>(
        &self,
        workloads: impl Iterator<Item = &'w Workload>,
        is_in_a_file: bool,
        cluster: &Cluster,
        batch: &mut Batch,
    ) {
        cluster.with_view(|view| {
            let unknown = UnknownMutators::read(view, &self.config.settings);
            if unknown.is_empty() {
                return;
            }
            for workload in workloads.filter(|workload| !self.config.exempts(workload.namespace())) {
                // Each has a limit of work of its own.
                let seeing = cluster.with_view(|view| unknown.seeing(workload, is_in_a_file, view));
                for mutator in seeing.into_iter().filter(|mutator| self.is_weakened_by(mutator)) {
                    batch.weakened.entry(workload.namespace().to_owned()).or_default().insert(mutator);
                }
            }
        });
    }

    fn is_weakened_by(&self, mutator: &UnknownMutator) -> bool {
        !(self.has_pod_dry_runs && mutator.shows_in_dry_run)
    }
}
