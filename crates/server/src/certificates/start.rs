//! Where the server's certificate comes from, and who may call it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use foregate_clients::live::Api;

use crate::certificates::files;
use crate::certificates::secret::CertificateManager;
use crate::webhook::access::Access;
use crate::webhook::admission::Admission;
use crate::webhook::tls::Tls;

pub struct CertificateOptions {
    /// Without a certificate and its key, Foregate manages its own.
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
    /// The Secret and the host names of a self-managed certificate.
    pub tls_secret: Option<String>,
    pub tls_host: Vec<String>,
    /// The CAs and the names of the clients that are accepted.
    pub client_ca: Option<PathBuf>,
    pub client_name: Vec<String>,
}

/// Spelled as it reads back from a certificate, or the certificate would never seem to cover it.
pub fn parse_host(text: &str) -> Result<String, String> {
    let name = rustls::pki_types::ServerName::try_from(text).map_err(|_| "expected a DNS name or an IP address")?;
    Ok(name.to_str().into_owned())
}

impl CertificateOptions {
    /// `name` is that of the Service and the webhook configurations.
    pub fn start(&self, name: &str, api: Option<&Api>, admission: &Admission, access: Arc<Access>) -> Result<Arc<Tls>> {
        let tls = Arc::new(Tls::new(self.client_name.clone()));
        if let Some(path) = &self.client_ca {
            files::follow_client_ca(path.clone(), tls.clone(), &admission.metrics)?;
        }
        if let Some((certificate, key)) = self.tls_cert.clone().zip(self.tls_key.clone()) {
            return files::follow_pair(certificate, key, tls.clone(), &admission.metrics).map(|()| tls);
        }
        let (api, namespace) = api.zip(admission.own_namespace.clone()).context(
            "give --tls-cert and --tls-key; a self-managed certificate needs a live cluster and POD_NAMESPACE",
        )?;
        let manager = CertificateManager {
            client: api.client.clone(),
            names: if self.tls_host.is_empty() {
                vec![format!("{name}.{namespace}.svc")]
            } else {
                self.tls_host.clone()
            },
            namespace,
            secret: self.tls_secret.clone().unwrap_or_else(|| format!("{name}-tls")),
            configuration: name.to_owned(),
            tls: tls.clone(),
            access,
        };
        tokio::spawn(manager.run());
        Ok(tls)
    }
}
