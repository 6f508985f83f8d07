//! The annotations that describe listeners.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde_json::Value;

use super::json;
use super::json::{Checked, ensure};
use super::problem::Problem;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Listener {
    pub port: u16,
    pub(crate) is_https: bool,
}

impl Listener {
    pub fn protocol(self) -> &'static str {
        if self.is_https { "HTTPS" } else { "HTTP" }
    }

    /// The name of the annotation that holds its attributes.
    pub(crate) fn attributes_name(self) -> String {
        format!("listener-attributes.{}-{}", self.protocol(), self.port)
    }
}

impl fmt::Display for Listener {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.protocol(), self.port)
    }
}

pub fn parse(listen_ports: &str) -> Checked<Vec<Listener>> {
    let document = json::parse(listen_ports)?;
    let entries = json::list(&document)?;
    ensure(!entries.is_empty(), || "is an empty list".to_owned())?;
    ensure(entries.iter().all(|entry| entry.is_object() || entry.is_null()), || {
        r#"must look like [{"HTTP": 80}, {"HTTPS": 443}]"#.to_owned()
    })?;
    let listener = |(protocol, port): (&String, &Value)| {
        json::one_of("protocol", protocol, &["HTTP", "HTTPS"])?;
        let number = port.as_u64().and_then(|port| u16::try_from(port).ok()).filter(|port| *port > 0);
        let port = number
            .ok_or_else(|| format!("has the port {port}, which is not a number from 1 to 65535 without quotes"))?;
        Ok(Listener { port, is_https: protocol == "HTTPS" })
    };
    let mut all = entries.iter().filter_map(Value::as_object).flatten().map(listener).collect::<Checked<Vec<_>>>()?;
    // Of two entries for one port, the last counts.
    let mut seen = BTreeSet::new();
    all.reverse();
    all.retain(|listener| seen.insert(listener.port));
    all.reverse();
    Ok(all)
}

/// How one listener asks for its clients' certificates.
#[derive(PartialEq, Eq)]
pub struct MutualAuthentication {
    pub mode: String,
    /// A name or an ARN. Empty unless the mode is `verify`.
    pub(crate) trust_store: String,
    pub(crate) ignores_expiry: bool,
    pub(crate) advertises_names: Option<String>,
}

/// The entries of `mutual-authentication`, by port.
pub(crate) fn mutual_authentication(text: &str) -> Result<BTreeMap<u16, MutualAuthentication>, Problem> {
    let document = json::parse(text)?;
    let entries = json::list(&document)?;
    ensure(!entries.is_empty(), || "is an empty list".to_owned())?;
    entries.iter().map(mutual_entry).collect()
}

fn mutual_entry(entry: &Value) -> Result<(u16, MutualAuthentication), Problem> {
    const ADVERTISE: &str = "advertiseTrustStoreCaNames";
    let port = json::number(entry, "port")?.and_then(|port| u16::try_from(port).ok()).filter(|port| *port > 0);
    let port = port.ok_or_else(|| "needs a port from 1 to 65535".to_owned())?;
    let mode = json::required_text(entry, "mode")?;
    json::one_of("mode", mode, &["off", "passthrough", "verify"])?;
    let verifies = mode == "verify";
    let trust_store = json::text(entry, "trustStore")?.unwrap_or_default();
    ensure(!verifies || !trust_store.is_empty(), || "has the mode verify without a trustStore".to_owned())?;
    ensure(verifies || trust_store.is_empty(), || format!("has a trustStore with the mode {mode}"))?;
    let only_to_verify = |name: &str| format!("has {name} with the mode {mode}, and only verify takes it");
    let ignores_expiry = json::switch(entry, "ignoreClientCertificateExpiry")?;
    ensure(verifies || ignores_expiry.is_none(), || only_to_verify("ignoreClientCertificateExpiry"))?;
    let advertised = || -> Checked<Option<String>> {
        let Some(switch) = json::text(entry, ADVERTISE)? else { return Ok(None) };
        ensure(verifies, || only_to_verify(ADVERTISE))?;
        json::one_of(ADVERTISE, switch, &["on", "off"]).map(|()| Some(switch.to_owned()))
    };
    let settings = MutualAuthentication {
        mode: mode.to_owned(),
        trust_store: trust_store.to_owned(),
        ignores_expiry: ignores_expiry == Some(true),
        advertises_names: advertised().map_err(|why| Problem::sure(why).since((2, 12, 0)))?,
    };
    Ok((port, settings))
}
