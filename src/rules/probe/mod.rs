//! Probes, hooks and the ports of a pod's containers.

rules! {
    port,
    shared_port,
}
