//! The listeners that an Ingress asks for.

use std::fmt;

use serde_json::Value;

use super::json::{self, Checked, ensure};
use super::owner::Alb;
use super::values::{items, parse_bool};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Listener {
    pub port: u16,
    pub is_https: bool,
}

impl Listener {
    pub fn protocol(self) -> &'static str {
        if self.is_https { "HTTPS" } else { "HTTP" }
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
    entries.iter().filter_map(Value::as_object).flatten().map(listener).collect()
}

pub fn check_mutual_authentication(text: &str) -> Checked {
    let document = json::parse(text)?;
    let entries = json::list(&document)?;
    ensure(!entries.is_empty(), || "is an empty list".to_owned())?;
    entries.iter().try_for_each(|entry| {
        ensure(json::number(entry, "port")?.is_some_and(|port| (1..=65535).contains(&port)), || {
            "needs a port from 1 to 65535".to_owned()
        })?;
        let mode = json::required_text(entry, "mode")?;
        json::one_of("mode", mode, &["off", "passthrough", "verify"])?;
        match (mode, json::text(entry, "trustStore")?) {
            ("verify", None) => Err("has the mode verify without a trustStore".to_owned()),
            ("off" | "passthrough", Some(_)) => Err(format!("has a trustStore with the mode {mode}")),
            _ => Ok(()),
        }
    })
}

impl Alb<'_> {
    pub fn has_certificate(&self) -> bool {
        self.setting("certificate-arn").is_some_and(|list| items(list).next().is_some())
            || self.annotation("create-acm-cert").and_then(parse_bool) == Some(true)
    }

    /// `None` if `listen-ports` is malformed.
    pub fn listeners(&self) -> Option<Vec<Listener>> {
        let is_https = self.has_certificate();
        match self.annotation("listen-ports") {
            Some(written) => parse(written).ok(),
            None => Some(vec![Listener { port: if is_https { 443 } else { 80 }, is_https }]),
        }
    }

    /// The listeners that carry its rules. Once any member of the group redirects, HTTP listeners carry none.
    pub fn serving_listeners(&self, siblings: &[Alb]) -> Vec<Listener> {
        let redirects = siblings.iter().chain([self]).any(|member| member.setting("ssl-redirect").is_some());
        self.listeners().into_iter().flatten().filter(|listener| listener.is_https || !redirects).collect()
    }
}
