//! Which servers' certificates are believed.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_parser::time::ASN1Time;

#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and without CMake")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The certificates in some PEM. As in Go, whatever else it holds is passed over.
pub fn certificates(pem: &[u8]) -> Vec<Vec<u8>> {
    CertificateDer::pem_slice_iter(pem).flatten().map(|each| each.to_vec()).collect()
}

/// Believes the system's CAs, and those in some PEM.
pub fn system_and(pem: &str) -> Result<ClientConfig> {
    static SYSTEM: LazyLock<Vec<Vec<u8>>> =
        LazyLock::new(|| rustls_native_certs::load_native_certs().certs.iter().map(|each| each.to_vec()).collect());
    let own = certificates(pem.as_bytes());
    ensure!(pem.trim().is_empty() || !own.is_empty(), "it holds no PEM certificate");
    let builder = ClientConfig::builder_with_provider(provider().into());
    let mut tls = builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth();
    // Without any CA, plain HTTP still works.
    if let Some(bundle) = Bundle::new(&[SYSTEM.as_slice(), &own].concat()) {
        tls.dangerous().set_certificate_verifier(Arc::new(bundle));
    }
    Ok(tls)
}

/// Verifies as usual, but like Go also takes a certificate that is itself in the bundle, as a self-signed one is.
#[derive(Debug)]
pub struct Bundle {
    members: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl Bundle {
    /// `None` if it holds no certificate.
    pub fn new(bundle: &[Vec<u8>]) -> Option<Self> {
        let members: Vec<_> = bundle.iter().cloned().map(CertificateDer::from).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(members.clone());
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into()).build();
        Some(Self { members, usual: usual.ok()? })
    }
}

fn is_valid_at(certificate: &CertificateDer, now: UnixTime) -> bool {
    let now = i64::try_from(now.as_secs()).ok().and_then(|seconds| ASN1Time::from_timestamp(seconds).ok());
    let parsed = x509_parser::parse_x509_certificate(certificate).ok();
    parsed.zip(now).is_some_and(|((_, parsed), now)| parsed.validity().is_valid_at(now))
}

impl ServerCertVerifier for Bundle {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.members.contains(own) && is_valid_at(own, now) {
            return verify_server_name(&ParsedCertificate::try_from(own)?, name)
                .map(|()| ServerCertVerified::assertion());
        }
        self.usual.verify_server_cert(own, chain, name, ocsp, now)
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.usual.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn self_signed(until: i32) -> CertificateDer<'static> {
        let mut params = rcgen::CertificateParams::new(["api.invalid".to_owned()]).unwrap();
        params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        params.not_after = rcgen::date_time_ymd(until, 1, 1);
        params.self_signed(&rcgen::KeyPair::generate().unwrap()).unwrap().der().clone()
    }

    #[test]
    fn a_member_of_the_bundle_still_needs_its_name_and_its_time() {
        let (current, expired, stranger) = (self_signed(4000), self_signed(2000), self_signed(4000));
        let bundle = Bundle::new(&[current.to_vec(), expired.to_vec()]).unwrap();
        let takes = |own, name: &str| {
            bundle.verify_server_cert(own, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };
        assert!(takes(&current, "api.invalid"));
        assert!(!takes(&current, "other.invalid"));
        assert!(!takes(&expired, "api.invalid"));
        assert!(!takes(&stranger, "api.invalid"));
    }
}
