//! A scaler and its target.

use foregate_cluster::indexes::IndexKey;
use foregate_cluster::{Lookup, View};
use foregate_model::kinds::kind::group_of;
use foregate_model::kinds::scaler::Scaler;
use foregate_model::kinds::workload::Workload;
use foregate_model::{FieldPath, Kind, Object, ObjectRef};

#[derive(Clone, Copy)]
pub struct Scaling<'a> {
    pub kind: Kind,
    pub(crate) scaler: &'a Scaler,
}

impl<'a> Scaling<'a> {
    /// `None` too for an HPA that KEDA made, whose ScaledObject is judged.
    pub fn of(object: &'a Object) -> Option<Self> {
        Some(Self { kind: object.kind(), scaler: object.as_scaler()? }).filter(|each| !each.is_copy())
    }

    /// The scalers of a workload.
    pub fn all_of(workload: &Workload, view: View<'a>) -> Vec<Self> {
        let namespace = workload.namespace();
        let name = &workload.metadata.name;
        let readers = [view.horizontal_scalers(), view.scaled_objects(), view.vertical_scalers()]
            .into_iter()
            .filter(|each| each.is_known());
        let named = readers.flat_map(|all| {
            all.indexed_in(namespace, IndexKey::new("target", namespace, name))
                .map(move |scaler| Self { kind: all.kind, scaler })
        });
        let is_its =
            |each: &Self| each.target_kind() == Some(workload.kind) && each.scaler.spec.scale_target_ref.name == *name;
        let mut found: Vec<Self> =
            named.filter(|each| is_its(each) && !each.is_copy() && !each.scaler.metadata.is_terminating()).collect();
        found.sort_by_key(|each| (each.kind, &each.scaler.metadata.name));
        found
    }

    fn is_copy(self) -> bool {
        self.scaler.metadata.owner().is_some_and(|owner| owner.kind == "ScaledObject")
    }

    pub fn id(self) -> ObjectRef {
        ObjectRef::of(self.kind, &self.scaler.metadata)
    }

    pub(crate) fn is_horizontal(self) -> bool {
        self.kind != Kind::VerticalPodAutoscaler
    }

    /// The kind of workload that it names, spelt right. KEDA's default group is `apps`.
    pub(crate) fn target_kind(self) -> Option<Kind> {
        let written = &self.scaler.spec.scale_target_ref.api_version;
        let group = if written.is_empty() && self.kind == Kind::ScaledObject { "apps" } else { group_of(written) };
        let name = self.scaler.target_kind();
        // The controllers' REST mapper knows each kind in lower case too.
        let is_lowered = |kind: &Kind| self.is_horizontal() && kind.name().to_lowercase() == name;
        Kind::WORKLOADS.into_iter().find(|kind| kind.group() == group && (kind.name() == name || is_lowered(kind)))
    }

    pub fn target(self, view: View<'a>) -> Lookup<'a, Workload> {
        let namespace = &self.scaler.metadata.namespace;
        let name = &self.scaler.spec.scale_target_ref.name;
        self.target_kind().map_or(Lookup::Unknown, |kind| view.workload(kind, namespace, name))
    }

    pub(crate) fn target_field(self, name: &str) -> FieldPath {
        FieldPath::of(if self.is_horizontal() { "spec.scaleTargetRef" } else { "spec.targetRef" }).then(name)
    }

    pub(crate) fn metric_field(self, index: usize) -> FieldPath {
        FieldPath::of(if self.kind == Kind::ScaledObject { "spec.triggers" } else { "spec.metrics" }).index(index)
    }
}
