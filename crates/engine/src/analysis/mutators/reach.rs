//! Whether what a mutator can change would cure a finding.

use foregate_cluster::View;
use foregate_cluster::indexes::IndexKey;
use foregate_cluster::scheduler::pending_pod::FARGATE_PROFILE_LABEL;
use foregate_model::kinds::mutation::write::PodWrite;
use foregate_model::kinds::node::COMPUTE_TYPE;
use foregate_model::kinds::scaler::Scaler;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::glob_matches;
use foregate_model::{Aspect, Effect, Finding};

use super::inventory::{Mutator, Reach};
use super::sidecar;

/// The change, worded to follow "may", or `None` if the mutator cannot cure the finding.
pub fn change_that_cures(mutator: &Mutator, finding: &Finding, workload: &Workload, view: View) -> Option<String> {
    let needs = |aspect: Aspect| finding.depends_on.contains(&aspect);
    match mutator.reach {
        Reach::Unknown { .. } => finding.depends_on.first().copied().map(change_of),
        Reach::Aspects(aspects) => aspects.iter().copied().find(|aspect| needs(*aspect)).map(change_of),
        Reach::IstioProxy
            if needs(Aspect::Ports) && sidecar::istio_may_listen(workload, finding.port.as_ref(), view) =>
        {
            Some(change_of(Aspect::Ports))
        }
        Reach::VerticalScaling if needs(Aspect::Size) => {
            let scaler = vertical_scaler_of(workload, view)?;
            Some(format!("{} for VerticalPodAutoscaler {}", change_of(Aspect::Size), scaler.metadata.name))
        }
        Reach::Fields(writes) => {
            let write = writes.iter().find(|write| view.spend(1) && may_cure(write, finding, workload, view))?;
            Some(describe(write, workload))
        }
        Reach::IstioProxy | Reach::VerticalScaling => None,
    }
}

fn change_of(aspect: Aspect) -> String {
    let words = match aspect {
        Aspect::Tolerations => "add a toleration",
        Aspect::Ports => "add a container that listens there",
        Aspect::Size => "change their requests and limits",
        Aspect::Security => "supply what they lack",
        Aspect::Placement | Aspect::Probes | Aspect::Containers => "change them",
    };
    words.to_owned()
}

fn describe(write: &PodWrite, workload: &Workload) -> String {
    if adds_container(write, workload) {
        change_of(Aspect::Ports)
    } else if write.field.is_empty() {
        "replace them".to_owned()
    } else {
        format!("write {} {}", write.field, write.key).trim_end().to_owned()
    }
}

/// The VPA's webhook resizes the pods of the topmost controller that a VPA targets.
fn vertical_scaler_of<'a>(workload: &Workload, view: View<'a>) -> Option<&'a Scaler> {
    let namespace = workload.namespace();
    let own = (workload.kind.name(), workload.metadata.name.as_str());
    let owner = workload.metadata.owner().map(|owner| (owner.kind.as_str(), owner.name.as_str()));
    [own].into_iter().chain(owner).find_map(|(kind, name)| {
        let mut scalers = view.vertical_scalers().indexed_in(namespace, IndexKey::new("target", namespace, name));
        scalers.find(|scaler| {
            scaler.target_kind() == kind && scaler.spec.scale_target_ref.name == name && scaler.resizes()
        })
    })
}

fn adds_container(write: &PodWrite, workload: &Workload) -> bool {
    !write.container.is_empty() && workload.pod().all_containers().all(|(_, each)| each.name != write.container)
}

fn may_cure(write: &PodWrite, finding: &Finding, workload: &Workload, view: View) -> bool {
    if adds_container(write, workload) {
        return finding.depends_on.contains(&Aspect::Ports);
    }
    if write.is_default && write.field == "spec.containers.resources" && finding.effect == Effect::Unschedulable {
        // A default makes a pod smaller only where a limit would otherwise be its request.
        let mut sizes = workload.pod().all_containers().map(|(_, each)| &each.resources);
        return sizes.any(|size| size.limits.keys().any(|name| !size.requests.has(name)));
    }
    finding.depends_on.iter().any(|aspect| write.can_cure(*aspect))
        || is_at_fault(write, finding)
        || cures_by_metadata(write, finding, workload, view)
}

/// Whether it writes the very field that the finding points at.
fn is_at_fault(write: &PodWrite, finding: &Finding) -> bool {
    let field = PodWrite::at_field(&finding.field).field;
    field.starts_with("spec.") && field != "spec.containers" && write.touches(&field)
}

/// Most labels and annotations change nothing about how a pod runs. These do.
fn cures_by_metadata(write: &PodWrite, finding: &Finding, workload: &Workload, view: View) -> bool {
    let needs = |aspect: Aspect| finding.depends_on.contains(&aspect);
    let writes_annotation = |is_wanted: fn(&str) -> bool| write.may_write_key("metadata.annotations", is_wanted);
    if needs(Aspect::Ports) {
        return writes_annotation(sidecar::is_switch) || write.may_write_key("metadata.labels", sidecar::is_switch);
    }
    if needs(Aspect::Security) && writes_annotation(|key| key.starts_with("container.apparmor.")) {
        return true;
    }
    if !needs(Aspect::Placement) && finding.effect != Effect::Unschedulable {
        return false;
    }
    let keys = placing_labels(workload, view);
    let is_placing = |key: &str| keys.iter().any(|pattern| glob_matches(pattern, key));
    !keys.is_empty()
        && (write.may_write_key("metadata.labels", is_placing) || writes_annotation(|key| key == COMPUTE_TYPE))
}

/// Patterns for the keys of the pod labels that have a say in where the pods go.
fn placing_labels<'a>(workload: &'a Workload, view: View<'a>) -> Vec<&'a str> {
    let mut keys = Vec::new();
    let selectors = view.fargate_profiles().flat_map(|profile| &profile.selectors);
    for selector in selectors.filter(|selector| selector.covers(workload.namespace())) {
        keys.extend(selector.labels.keys().chain([FARGATE_PROFILE_LABEL]));
    }
    let pod = workload.pod();
    let terms = pod.affinity.pod_affinity.required.iter().chain(&pod.affinity.pod_anti_affinity.required);
    let spreads = pod.topology_spread_constraints.iter().filter(|spread| spread.is_hard());
    let selectors = terms.map(|term| &term.label_selector).chain(spreads.map(|spread| &spread.label_selector));
    keys.extend(selectors.flatten().flat_map(|selector| selector.keys()));
    keys
}
