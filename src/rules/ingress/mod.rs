//! From an Ingress to its Services, whichever controller serves it.

rules! {
    backend_port,
}
