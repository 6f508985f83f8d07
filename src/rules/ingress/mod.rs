//! From an Ingress to its Services, whichever controller serves it.

pub mod controller;
#[cfg(test)]
pub mod fixtures;
mod nginx;

rules! {
    class,
    backend_service,
    backend_port,
    tls_secret,
    duplicate_path,
    foreign_annotation,
    nginx_annotation,
    nginx_snippet,
    nginx_path,
    nginx_rewrite,
}
