//! What `check` says offline of objects that the API server would refuse.

mod differential;
mod edits;
mod repairs;
mod schemas;

use serde_json::Value;

use crate::support::control_plane::ControlPlane;

const CRD: &str = include_str!("validation/crd.yaml");

fn documents(text: &str) -> Vec<Value> {
    text.split("\n---\n").map(|each| foregate_manifests::single_value(each).unwrap()).collect()
}

fn with_crd(plane: ControlPlane) -> ControlPlane {
    plane.apply(CRD).ok();
    plane.kubectl("wait --for=condition=Established crd/pipelines.example.com").ok();
    plane
}
