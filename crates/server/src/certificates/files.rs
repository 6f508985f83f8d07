//! Certificates that someone else manages, such as cert-manager.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::reload;
use crate::webhook::metrics::Metrics;
use crate::webhook::tls::Tls;

pub fn follow_pair(certificate: PathBuf, key: PathBuf, tls: Arc<Tls>, metrics: &Metrics) -> Result<()> {
    let paths = vec![certificate.clone(), key.clone()];
    reload::follow(paths, metrics.reloads("certificate"), move || {
        (tls.set_identity(&read(&certificate)?, &read(&key)?))
            .with_context(|| format!("cannot use {} with {}", certificate.display(), key.display()))
    })
}

pub fn follow_client_ca(path: PathBuf, tls: Arc<Tls>, metrics: &Metrics) -> Result<()> {
    reload::follow(vec![path.clone()], metrics.reloads("client-ca"), move || {
        tls.set_client_authorities(&read(&path)?).with_context(|| format!("cannot use {}", path.display()))
    })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}
