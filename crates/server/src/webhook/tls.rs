//! The server's TLS settings, which can change while it runs.

use std::net::IpAddr;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use arc_swap::ArcSwapOption;
use foregate_clients::crypto_provider;
use jiff::Timestamp;
use parking_lot::Mutex;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{ParsedCertificate, WebPkiClientVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{RootCertStore, ServerConfig};
use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_parser::extensions::GeneralName;
use x509_parser::x509::X509Name;

#[derive(Default)]
pub struct Tls {
    /// `None` until there is a certificate.
    config: ArcSwapOption<ServerConfig>,
    parts: Mutex<Parts>,
    /// If there are any, a client's certificate must have one of them.
    client_names: Vec<String>,
}

#[derive(Default)]
struct Parts {
    identity: Option<(Arc<CertifiedKey>, Facts)>,
    clients: Option<Arc<dyn ClientCertVerifier>>,
}

impl Tls {
    pub fn new(client_names: Vec<String>) -> Self {
        Self { client_names, ..Self::default() }
    }

    /// When the served certificate expires, if there is one.
    pub(crate) fn expires(&self) -> Option<Timestamp> {
        self.parts.lock().identity.as_ref().map(|(_, facts)| facts.expires)
    }

    /// Whether a client with these CAs, in PEM, would accept the served certificate for a host.
    pub(crate) fn is_trusted_by(&self, authorities: &[u8], host: &str) -> bool {
        let Some(identity) = self.parts.lock().identity.as_ref().map(|(identity, _)| identity.clone()) else {
            return false;
        };
        let verify = || {
            let authorities = certificates(authorities).ok()?;
            let (own, chain) = identity.cert.split_first()?;
            let parsed = ParsedCertificate::try_from(own);
            let name = ServerName::try_from(host).ok()?;
            // Go, unlike rustls, also takes a certificate that is itself in the bundle.
            if authorities.contains(own) {
                return Facts::of(own)
                    .ok()
                    .filter(|facts| facts.expires > Timestamp::now() && facts.hosts.iter().any(|each| each == host))
                    .map(drop);
            }
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(authorities);
            let parsed = parsed.ok()?;
            let algorithms = crypto_provider().signature_verification_algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&parsed, &roots, chain, UnixTime::now(), algorithms).ok()?;
            verify_server_name(&parsed, &name).ok()
        };
        verify().is_some()
    }

    pub(crate) fn set_identity(&self, chain: &[u8], key: &[u8]) -> Result<()> {
        let (identity, facts) = identity(chain, key)?;
        tracing::info!(expires = %facts.expires, issuer = facts.issuer, "serving a certificate");
        self.change(|parts| parts.identity = Some((identity, facts)))
    }

    /// Requires of every client a certificate from one of these CAs.
    pub(crate) fn set_client_authorities(&self, pem: &[u8]) -> Result<()> {
        let mut roots = RootCertStore::empty();
        certificates(pem)?.into_iter().try_for_each(|authority| roots.add(authority))?;
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto_provider().into()).build()?;
        self.change(|parts| parts.clients = Some(verifier))
    }

    fn change(&self, change: impl FnOnce(&mut Parts)) -> Result<()> {
        let mut parts = self.parts.lock();
        change(&mut parts);
        let Some((identity, _)) = &parts.identity else { return Ok(()) };
        let mut config = ServerConfig::builder_with_provider(crypto_provider().into())
            .with_safe_default_protocol_versions()?
            .with_client_cert_verifier(parts.clients.clone().unwrap_or_else(WebPkiClientVerifier::no_client_auth))
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(identity.clone())));
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        self.config.store(Some(config.into()));
        Ok(())
    }

    pub(crate) async fn accept(&self, stream: TcpStream) -> Result<TlsStream<TcpStream>> {
        let config = self.config.load_full().context("there is no certificate yet")?;
        let stream = TlsAcceptor::from(config).accept(stream).await?;
        if !self.client_names.is_empty() {
            let presented = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
            let Facts { name, hosts, .. } = Facts::of(presented.context("the client has no certificate")?)?;
            let is_allowed = self.client_names.iter().any(|allowed| *allowed == name || hosts.contains(allowed));
            ensure!(is_allowed, "the client is {name}, which --client-name does not list");
        }
        Ok(stream)
    }
}

/// A chain and a key that suit each other, from PEM.
pub fn identity(chain: &[u8], key: &[u8]) -> Result<(Arc<CertifiedKey>, Facts)> {
    let chain = certificates(chain)?;
    // The parser's errors can quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| anyhow!("found no PEM private key"))?;
    let identity =
        CertifiedKey::from_der(chain, key, &crypto_provider()).context("the key does not suit the certificate")?;
    let facts = Facts::of(identity.end_entity_cert()?)?;
    Ok((identity.into(), facts))
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let all: Option<Vec<_>> = CertificateDer::pem_slice_iter(pem).map(Result::ok).collect();
    all.filter(|all| !all.is_empty()).context("found no PEM certificate")
}

/// What a certificate says.
pub struct Facts {
    /// The subject's common name.
    pub name: String,
    /// The issuer's common name.
    pub issuer: String,
    /// Its DNS names and IP addresses.
    pub hosts: Vec<String>,
    pub expires: Timestamp,
}

impl Facts {
    pub fn of(certificate: &CertificateDer) -> Result<Self> {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).context("the certificate is not X.509")?;
        let common = |name: &X509Name| {
            name.iter_common_name().find_map(|name| name.as_str().ok()).unwrap_or_default().to_owned()
        };
        let host = |name: &GeneralName| match *name {
            GeneralName::DNSName(name) => Some(name.to_owned()),
            GeneralName::IPAddress(bytes) => {
                let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
                v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok().map(|address| address.to_string())
            }
            _ => None,
        };
        let alternatives = parsed.subject_alternative_name()?;
        Ok(Self {
            name: common(parsed.subject()),
            issuer: common(parsed.issuer()),
            hosts: alternatives.iter().flat_map(|all| &all.value.general_names).filter_map(host).collect(),
            // "Never" is written as the last second of 9999, which is past the end of `Timestamp`.
            expires: Timestamp::from_second(parsed.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX),
        })
    }
}
