//! The options of `serve` that say where its certificate comes from, and who may call it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Args;

use crate::server::certificates::files;
use crate::server::certificates::secret::Keeper;
use crate::server::webhook::access::Access;
use crate::server::webhook::admission::Admission;
use crate::server::webhook::tls::Tls;
use crate::sources::live::Api;

#[derive(Args)]
#[command(next_help_heading = "Certificates")]
pub struct CertificateArgs {
    /// The server's certificate chain, in PEM; reloaded when it changes. Without it, Foregate manages its own
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The server's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The Secret for a self-managed certificate [default: NAME-tls]
    #[arg(long, value_name = "SECRET", conflicts_with = "tls_cert")]
    tls_secret: Option<String>,
    /// A DNS name or address for a self-managed certificate [default: NAME.NAMESPACE.svc]
    #[arg(long, value_name = "HOST", conflicts_with = "tls_cert", value_parser = host)]
    tls_host: Vec<String>,
    /// Accept only clients with a certificate from these CAs, in PEM; reloaded when it changes
    #[arg(long, value_name = "FILE")]
    client_ca: Option<PathBuf>,
    /// Accept only clients whose certificate has this common name or DNS name
    #[arg(long, value_name = "NAME", requires = "client_ca")]
    client_name: Vec<String>,
}

/// Spelled as it reads back from a certificate, or the certificate would never seem to cover it.
fn host(text: &str) -> Result<String, String> {
    let name = rustls::pki_types::ServerName::try_from(text).map_err(|_| "expected a DNS name or an IP address")?;
    Ok(name.to_str().into_owned())
}

impl CertificateArgs {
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
        let keeper = Keeper {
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
        tokio::spawn(keeper.run());
        Ok(tls)
    }
}
