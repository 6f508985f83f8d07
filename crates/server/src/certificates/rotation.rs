//! The life of a self-managed certificate, without any I/O.
//!
//! Each certificate has a CA of its own, whose key signs once and is dropped. A renewal first adds the new CA to the
//! bundle, and serves the new certificate only when the API server has had that bundle for a while.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, ensure};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::webhook::tls;
use crate::webhook::tls::Facts;

const VERSION: &str = "1";
const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
const RENEW_BEFORE: SignedDuration = SignedDuration::from_hours(120 * 24);
/// The API server's clock may be behind ours.
const BACKDATE: SignedDuration = SignedDuration::from_hours(1);
const PEM_END: &str = "-----END CERTIFICATE-----\n";

/// A certificate and its key, in PEM.
#[derive(Clone, Default, PartialEq)]
pub struct Pair {
    pub certificate: String,
    pub key: String,
}

/// What the Secret holds.
#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub current: Pair,
    /// Waits for its CA to be trusted.
    next: Pair,
    /// Every CA whose certificate may still be served, in PEM.
    pub bundle: String,
    /// The last part of the path on which the API server calls.
    pub path_secret: String,
}

/// What a step depends on besides the Secret.
pub struct RotationInput<'a> {
    pub now: Timestamp,
    pub names: &'a [String],
    pub is_renewal_asked: bool,
    /// The API server has had this bundle long enough.
    pub is_bundle_trusted: bool,
}

impl Pair {
    /// `None` if it cannot be served.
    fn facts(&self, now: Timestamp) -> Option<Facts> {
        let (_, facts) = tls::identity(self.certificate.as_bytes(), self.key.as_bytes()).ok()?;
        if facts.expires > now { Some(facts) } else { None }
    }
}

impl State {
    pub fn read(data: &BTreeMap<String, ByteString>) -> Result<Self> {
        let text =
            |key: &str| data.get(key).map(|bytes| String::from_utf8_lossy(&bytes.0).into_owned()).unwrap_or_default();
        let version = text("version");
        ensure!(
            data.is_empty() || !version.is_empty(),
            "it holds data that Foregate did not write; name another with --tls-secret"
        );
        ensure!(
            data.is_empty() || version == VERSION,
            "it has format version {version:.20}, and this Foregate reads version {VERSION}; upgrade, or delete it"
        );
        let pair = |stem: &str| Pair { certificate: text(&format!("{stem}.crt")), key: text(&format!("{stem}.key")) };
        Ok(Self { current: pair("tls"), next: pair("next"), bundle: text("ca.crt"), path_secret: text("path-secret") })
    }

    pub fn to_data(&self) -> BTreeMap<String, ByteString> {
        let entries = [
            ("version", VERSION),
            ("ca.crt", &self.bundle),
            ("tls.crt", &self.current.certificate),
            ("tls.key", &self.current.key),
            ("next.crt", &self.next.certificate),
            ("next.key", &self.next.key),
            ("path-secret", &self.path_secret),
        ];
        let written = entries.into_iter().filter(|(_, text)| !text.is_empty());
        written.map(|(key, text)| (key.to_owned(), ByteString(text.into()))).collect()
    }

    /// The state after one step, which is usually the same.
    pub fn advanced(&self, at: &RotationInput) -> Result<Self> {
        let is_live = |pem: &&str| authority_facts(pem).is_some_and(|facts| facts.expires > at.now);
        let mut state = Self { bundle: self.bundle.split_inclusive(PEM_END).filter(is_live).collect(), ..self.clone() };
        let authorities: Vec<Facts> = state.bundle.split_inclusive(PEM_END).filter_map(authority_facts).collect();
        let usable =
            |pair: &Pair| pair.facts(at.now).filter(|facts| authorities.iter().any(|ca| ca.name == facts.issuer));
        let mut names: BTreeSet<String> = at.names.iter().cloned().collect();
        match (usable(&self.current), usable(&self.next)) {
            (None, None) => (state.current, state.next) = (state.issue(names, at.now)?, Pair::default()),
            (None, Some(_)) => state.current = std::mem::take(&mut state.next),
            (Some(_), Some(_)) if at.is_bundle_trusted => state.current = std::mem::take(&mut state.next),
            (Some(_), Some(_)) => {}
            (Some(current), None) => {
                let is_due = current.expires.duration_since(at.now) < RENEW_BEFORE;
                if is_due || at.is_renewal_asked || !names.iter().all(|name| current.hosts.contains(name)) {
                    // Replicas that are given different names must not take turns renewing.
                    names.extend(current.hosts);
                    state.next = state.issue(names, at.now)?;
                }
            }
        }
        Ok(state)
    }

    /// Makes one if there is none, or none that a path can hold.
    pub fn ensure_path_secret(&mut self) -> Result<()> {
        let is_digit = |c: char| matches!(c, '0'..='9' | 'a'..='f');
        if self.path_secret.len() != 32 || !self.path_secret.chars().all(is_digit) {
            let random = ring::rand::generate(&ring::rand::SystemRandom::new());
            let bytes = random.map_err(|_| anyhow!("the system gives no random numbers"))?.expose();
            self.path_secret = format!("{:032x}", u128::from_be_bytes(bytes));
        }
        Ok(())
    }

    /// Makes a certificate, and adds its CA to the bundle.
    fn issue(&mut self, names: BTreeSet<String>, now: Timestamp) -> Result<Pair> {
        let dated = |mut params: CertificateParams, name: String| -> Result<CertificateParams> {
            params.not_before = time::OffsetDateTime::from_unix_timestamp(now.checked_sub(BACKDATE)?.as_second())?;
            params.not_after = time::OffsetDateTime::from_unix_timestamp(now.checked_add(LIFETIME)?.as_second())?;
            params.distinguished_name.push(DnType::CommonName, name);
            Ok(params)
        };
        let mut authority = dated(CertificateParams::default(), format!("Foregate CA {now}"))?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut server = dated(CertificateParams::new(Vec::from_iter(names))?, "Foregate".to_owned())?;
        server.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        server.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        let certificate = server.signed_by(&key, &authority)?.pem();
        self.bundle.push_str(&authority.pem());
        Ok(Pair { certificate, key: key.serialize_pem() })
    }
}

fn authority_facts(pem: &str) -> Option<Facts> {
    Facts::of(&CertificateDer::from_pem_slice(pem.as_bytes()).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(state: &State, day: i64, names: &[&str], is_bundle_trusted: bool) -> State {
        let now = Timestamp::from_second(1_800_000_000 + day * 86_400).unwrap();
        let names: Vec<String> = names.iter().map(|name| (*name).to_owned()).collect();
        let state = state.advanced(&RotationInput { now, names: &names, is_renewal_asked: false, is_bundle_trusted });
        State::read(&state.unwrap().to_data()).unwrap()
    }

    fn authorities(state: &State) -> usize {
        state.bundle.matches(PEM_END).count()
    }

    #[test]
    fn a_renewal_is_early_and_overlaps() {
        let names = ["foregate.foregate.svc", "127.0.0.1"];
        let first = step(&State::default(), 0, &names, false);
        assert!(step(&first, 244, &names, true) == first);
        let waiting = step(&first, 246, &names, true);
        assert!(waiting.current == first.current && waiting.bundle.starts_with(&first.bundle));
        assert!(step(&waiting, 247, &names, false) == waiting);
        let renewed = step(&waiting, 247, &names, true);
        assert!(renewed.current == waiting.next && authorities(&renewed) == 2);
        let later = step(&renewed, 366, &names, true);
        assert!(later.current == renewed.current && authorities(&later) == 1);
    }

    #[test]
    fn what_cannot_be_served_is_replaced_at_once() {
        let first = step(&State::default(), 0, &["a"], false);
        let damaged = State { current: Pair { key: "?".into(), ..first.current.clone() }, ..first.clone() };
        let orphaned = State { bundle: String::new(), ..first.clone() };
        for (state, day) in [(&first, 400), (&damaged, 1), (&orphaned, 1)] {
            let cured = step(state, day, &["a"], false);
            assert!(cured.current.certificate != first.current.certificate && step(&cured, day, &["a"], true) == cured);
        }
    }

    #[test]
    fn replicas_with_different_names_come_to_agree() {
        let both = step(&step(&step(&State::default(), 0, &["old"], true), 1, &["new"], true), 1, &["new"], true);
        assert!(step(&both, 2, &["old"], true) == both && step(&both, 2, &["new"], true) == both);
    }

    #[test]
    fn the_released_secrets_are_kept_as_they_are() {
        for release in ["v1", "v1-additions"] {
            let file =
                format!("{}/tests/released/{release}/certificate-secret.json", foregate_testing::top().display());
            let secret: k8s_openapi::api::core::v1::Secret =
                serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
            let data = secret.data.unwrap();
            assert!(step(&State::read(&data).unwrap(), 0, &["foregate.foregate.svc"], true).to_data() == data);
        }
    }

    #[test]
    fn a_secret_of_another_version_or_owner_is_left_alone() {
        let error =
            |key: &str| State::read(&[(key.to_owned(), ByteString("2".into()))].into()).err().unwrap().to_string();
        assert!(error("version").contains("format version 2"));
        assert!(error("password").contains("did not write"));
    }
}
