//! The annotations that describe listeners.

use std::fmt;

use serde_json::Value;

use super::json::{self, Checked, ensure};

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
