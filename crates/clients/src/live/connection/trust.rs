//! Which certificate the API server is believed on.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use kube::client::ConfigExt;
use rustls::ClientConfig;

use crate::transport::trust::Bundle;

pub fn client_config(config: &kube::Config, uses_tls: bool) -> Result<ClientConfig> {
    let is_verified = uses_tls && !config.accept_invalid_certs;
    // kube follows a pod's CA file as it changes, so that stays with kube.
    let bundle = config.root_cert.as_ref().filter(|_| is_verified && config.root_cert_file.is_none());
    let mut config = config.clone();
    if bundle.is_some() || !is_verified {
        // Keeps kube from the system's CAs, which an image may lack.
        config.root_cert = Some(Vec::new());
    }
    let mut tls = config.rustls_client_config().map_err(|error| anyhow!("TLS: {}", super::cause(&error)))?;
    if let Some(bundle) = bundle {
        let bundle = Bundle::new(bundle).context("certificate-authority holds no PEM certificate")?;
        tls.dangerous().set_certificate_verifier(Arc::new(bundle));
    }
    Ok(tls)
}
