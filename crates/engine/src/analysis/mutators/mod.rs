//! Who may change a pod between its template and the scheduler, and so cure a fault that the template has.

mod inventory;
mod known;
mod matching;
mod reach;
pub mod sidecar;

use std::collections::BTreeSet;

use foregate_cluster::View;
use foregate_cluster::dry_runs::PodDryRun;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Aspect, Doubt, Finding, Kind, ObjectRef};

use self::inventory::{Inventory, Mutator, Reach};
use self::matching::AdmissionPath;
use super::settings::Settings;

/// A mutator of which nothing says what it changes. Every fault in the pods that it sees only warns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnknownMutator {
    /// Its key in the configuration's `mutators`.
    pub name: String,
    /// Such as "the mutating webhook sizer.example.com".
    pub title: String,
    /// Whether a dry run of a Pod shows what it does to the pods of a controller.
    pub(crate) shows_in_dry_run: bool,
}

impl UnknownMutator {
    pub fn cures(&self) -> String {
        let configure = format!("if it cures no fault, configure `mutators: {{{:?}: []}}`", self.name);
        if self.shows_in_dry_run {
            format!("set the chart's dryRunPods.enabled (for check, --live --dry-run) or, {configure}")
        } else {
            format!("{configure}; dryRunPods.enabled cannot show what it does")
        }
    }

    pub fn explanation(&self) -> String {
        format!(
            "Enforcement is weakened by {}: nothing says what it changes, so faults in the pods that it sees only \
             warn. To cure that, {}",
            self.title,
            self.cures()
        )
    }
}

/// Why a finding only warns: something may still change the pods.
#[derive(Clone, Debug)]
pub struct MutatorDoubt {
    pub doubt: Doubt,
    pub why: String,
    /// The workload whose pods may be changed.
    pub workload: ObjectRef,
    /// Set if nothing that is known holds the finding back.
    pub unknown: Option<UnknownMutator>,
}

impl MutatorDoubt {
    fn new(finding: &Finding, workload: &Workload, why: String) -> Self {
        let doubt = if finding.depends_on == [Aspect::Ports] { Doubt::Sidecar } else { Doubt::Mutated };
        Self { doubt, why, workload: workload.id(), unknown: None }
    }
}

/// What may cure a finding in the pods of one of these workloads. `is_in_a_file` says that the workloads themselves
/// have yet to pass the mutators.
pub fn hold(
    finding: &Finding,
    workloads: &[&Workload],
    is_in_a_file: bool,
    view: View,
    settings: &Settings,
) -> Option<MutatorDoubt> {
    let first = workloads.iter().find(|workload| !workload.is_final())?;
    if finding.depends_on.is_empty() {
        return None;
    }
    let inventory = Inventory::read(first.namespace(), view, settings);
    let mut by_unknown = None;
    for workload in workloads.iter().filter(|workload| !workload.is_final()) {
        if let Some(why) = without_mutator(finding, workload, view) {
            return Some(MutatorDoubt::new(finding, workload, why));
        }
        let admission_path = AdmissionPath::new(workload, is_in_a_file, &inventory);
        let dry_run = view.dry_run_of(&workload.id());
        for mutator in &inventory.mutators {
            let Some(change) = reach::change_that_cures(mutator, finding, workload, view) else { continue };
            let Some(seen) = admission_path.seen_by(mutator, view) else { continue };
            let mut hold = MutatorDoubt::new(finding, workload, format!("{mutator} sees these pods, and may {change}"));
            let Some(unknown) = mutator.as_unknown(seen, workload.kind) else { return Some(hold) };
            if unknown.shows_in_dry_run && dry_run.is_some_and(|answer| answer.settles(finding)) {
                continue;
            }
            if let Some(PodDryRun::Failed(why)) = dry_run {
                hold.why += &format!("; a dry run of the Pod did not show it, since {why}");
            }
            by_unknown.get_or_insert(MutatorDoubt { unknown: Some(unknown), ..hold });
        }
    }
    // Sidecars are nearly always asked for by a label, so a tenant who cannot list webhooks still learns of a dead port.
    if by_unknown.is_none() && finding.depends_on != [Aspect::Ports] {
        let why = view.why_unreadable(&[Kind::MutatingWebhookConfiguration])?;
        return Some(MutatorDoubt::new(finding, first, why));
    }
    by_unknown
}

/// What the pod or its namespace asks for by itself.
fn without_mutator(finding: &Finding, workload: &Workload, view: View) -> Option<String> {
    if finding.depends_on.contains(&Aspect::Ports) && sidecar::may_listen(workload, finding.port.as_ref(), view) {
        return Some(format!("a sidecar is injected into the pods of {}, and may listen there", workload.id()));
    }
    if !finding.depends_on.contains(&Aspect::Tolerations) {
        return None;
    }
    let namespace = view.namespaces().named(workload.namespace()).found()?;
    if !namespace.metadata.annotations.has("scheduler.alpha.kubernetes.io/defaultTolerations") {
        return None;
    }
    Some(format!("namespace {} has default tolerations, which may cover the taint", workload.namespace()))
}

/// The unknown mutators of a whole cluster.
pub struct UnknownMutators<'a>(Inventory<'a>);

impl<'a> UnknownMutators<'a> {
    pub fn read(view: View<'a>, settings: &'a Settings) -> Self {
        let mut inventory = Inventory::read("", view, settings);
        inventory.mutators.retain(|mutator| matches!(mutator.reach, Reach::Unknown { .. }));
        Self(inventory)
    }

    /// Those that see some pods at admission.
    pub fn all(&self) -> BTreeSet<UnknownMutator> {
        let as_unknown = |mutator: &Mutator| {
            let seen = [Kind::Pod, Kind::Job].into_iter().find(|kind| mutator.covers(*kind))?;
            mutator.as_unknown(seen, Kind::CronJob)
        };
        self.0.mutators.iter().filter_map(as_unknown).collect()
    }

    pub(crate) fn seeing(&self, workload: &Workload, is_in_a_file: bool, view: View) -> Vec<UnknownMutator> {
        let admission_path = AdmissionPath::new(workload, is_in_a_file, &self.0);
        let as_unknown = |mutator: &Mutator| mutator.as_unknown(admission_path.seen_by(mutator, view)?, workload.kind);
        self.0.mutators.iter().filter_map(as_unknown).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.mutators.is_empty()
    }
}

#[cfg(test)]
mod tests;
