//! The user's client certificate.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use kube::config::AuthInfo;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use secrecy::ExposeSecret;

use super::kubeconfig::contents;
use crate::transport::trust;

/// Takes it out of the user, since rustls's usual way in refuses X.509 version 1, which `openssl x509 -req` makes.
pub fn take(user: &mut AuthInfo) -> Result<Option<Arc<SingleCertAndKey>>> {
    let data = user.client_certificate_data.take();
    let path = user.client_certificate.take();
    let key_data = user.client_key_data.take();
    let key_path = user.client_key.take();
    let Some(chain) = contents("client-certificate", data.as_deref(), path.as_deref())? else { return Ok(None) };
    let key = contents("client-key", key_data.as_ref().map(ExposeSecret::expose_secret), key_path.as_deref())?
        .context("the user has a client-certificate but no client-key")?;

    // The parser's errors can quote a line of the key.
    let key =
        PrivateKeyDer::from_pem_slice(&key).map_err(|_| anyhow!("client-key holds no unencrypted PEM private key"))?;
    // Go goes by a key's content, whatever its label says.
    let key = PrivateKeyDer::try_from(key.secret_der().to_vec()).ok();
    let key = key
        .and_then(|key| trust::provider().key_provider.load_private_key(key).ok())
        .context("client-key is none of RSA with 2048 to 4096 bits, ECDSA P-256 or P-384, and Ed25519")?;

    let chain = trust::certificates(&chain);
    let own = chain.first().context("client-certificate holds no PEM certificate")?;
    let (_, own) = x509_parser::parse_x509_certificate(own).context("client-certificate is not X.509")?;
    let is_pair = key.public_key().is_none_or(|public| public.ends_with(&own.public_key().subject_public_key.data));
    ensure!(is_pair, "client-key is not the key of client-certificate");
    Ok(Some(Arc::new(CertifiedKey::new(chain.into_iter().map(Into::into).collect(), key).into())))
}
