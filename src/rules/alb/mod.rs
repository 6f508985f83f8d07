//! Ingresses that the AWS load balancer controller or EKS Auto Mode turns into an ALB.

pub mod attributes;
pub mod group;
pub mod health;
pub mod ignored;
pub mod instances;
pub mod json;
pub mod listeners;
pub mod owner;
mod table;
pub mod targets;
pub mod values;

rules! {
    class_params,
    ignored_annotation,
    annotation_value,
    action,
    condition,
    target_type,
    backend_protocol,
    listener,
    health_check,
    auth,
    path,
    shadowed_path,
    group_conflict,
}
