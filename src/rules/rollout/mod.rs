//! Rollouts that cannot start or cannot finish.

mod security_standards;
mod update;

rules! {
    surge,
    shared_disk,
    pod_security,
}
