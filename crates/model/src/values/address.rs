//! The hosts and ports in a value that may be those of a cluster's Service. Nothing else of the value is kept.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How many are kept of one value or command line, and how long a value may be.
const KEPT: usize = 8;
const LONGEST: usize = 2048;

const SCHEMES: [&str; 19] = [
    "amqp",
    "amqps",
    "clickhouse",
    "grpc",
    "grpcs",
    "http",
    "https",
    "kafka",
    "mariadb",
    "mongodb",
    "mysql",
    "nats",
    "postgres",
    "postgresql",
    "redis",
    "rediss",
    "tcp",
    "ws",
    "wss",
];
/// A word of a variable's or a flag's name that says that its value is an address.
const SAYS_ADDRESS: [&str; 12] = [
    "address", "backend", "broker", "brokers", "endpoint", "hosts", "server", "servers", "service", "upstream", "uri",
    "url",
];
/// Those that say so even of a value without a port. A list of bare `hosts` often holds the names of cluster members.
const SAYS_HOST: [&str; 4] = ["addr", "host", "hostname", "pghost"];
/// And those that say that the address is the program's own, or that it is not dialled.
const SAYS_OWN: [&str; 13] = [
    "advertise",
    "advertised",
    "allowed",
    "bind",
    "cors",
    "external",
    "issuer",
    "listen",
    "no",
    "origin",
    "public",
    "redirect",
    "root",
];
/// The last labels of outside names. No namespace is likely to be called so.
const OUTSIDE: [&str; 14] =
    ["ai", "cloud", "co", "com", "de", "edu", "example", "gov", "internal", "io", "local", "net", "org", "uk"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Address {
    /// Its first part, which may also be the name of a pod.
    pub service: String,
    /// The Service in a pod's full name, such as `peers` in `db-0.peers.shop.svc`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub subdomain: String,
    /// Empty for the pod's own.
    pub namespace: String,
    /// It ends in `svc` or the cluster's domain, and so can be nothing but a Service.
    pub is_qualified: bool,
    pub port: Option<u16>,
    /// The port is not written, and is that of the scheme.
    pub is_port_implied: bool,
}

fn words(name: &str) -> impl Iterator<Item = &str> + Clone {
    name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty())
}

fn says(name: &str, meanings: &[&str]) -> bool {
    words(name).any(|word| meanings.iter().any(|each| each.eq_ignore_ascii_case(word)))
}

/// Those in the value of a variable or a flag with this name.
pub fn in_value<'a>(name: &str, value: &'a str) -> impl Iterator<Item = Address> + use<'a> {
    let is_announced = || words(name).last().is_some_and(|last| says(last, &SAYS_ADDRESS) || says(last, &SAYS_HOST));
    let is_wanted = value.len() <= LONGEST && (value.contains("://") || value.contains(".svc") || is_announced());
    let is_wanted = is_wanted && !says(name, &SAYS_OWN);
    let is_announced = is_wanted && is_announced();
    let is_host = is_wanted && words(name).last().is_some_and(|last| says(last, &SAYS_HOST));
    // A password may have commas in it.
    let items = value.splitn(if value.contains('@') { 1 } else { KEPT }, ',').take_while(move |_| is_wanted);
    items.filter_map(move |item| {
        let is_url = item.contains("://");
        let address = parse(item.trim())?;
        if is_url || address.is_qualified || is_announced && (address.port.is_some() || is_host) {
            Some(address)
        } else {
            None
        }
    })
}

/// Those in flags and in the lines of a script, with the host and port that follow a tool that waits for them.
pub fn in_words<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Address> {
    const PROBERS: [&str; 4] = ["nc", "nslookup", "getent", "wait-for-it"];
    let is_gap = |c: char| c.is_whitespace() || ";\"'`".contains(c);
    let words = texts.filter(|text| text.len() <= LONGEST).flat_map(|text| text.split(is_gap));
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let mut found = Vec::new();
    for (at, word) in words.iter().enumerate() {
        if PROBERS.contains(word) && !words.iter().skip(at + 1).take(2).any(|next| next.starts_with("-l")) {
            let mut rest = words.iter().skip(at + 1).filter(|next| !next.starts_with('-') && **next != "hosts");
            let host = rest.by_ref().take(3).find(|next| next.parse::<u16>().is_err()).and_then(|host| parse(host));
            let port = rest.next().and_then(|port| port.parse().ok()).filter(|_| *word == "nc");
            found.extend(host.map(|host| Address { port: host.port.or(port), ..host }));
        }
        let before = at.checked_sub(1).and_then(|before| words.get(before)).filter(|before| before.starts_with("--"));
        let (name, value) =
            word.split_once('=').filter(|(name, _)| !name.contains("://")).unwrap_or((before.unwrap_or(&""), word));
        // The gap may have been part of a password.
        let is_cut =
            !value.contains('@') && words.get(at + 1).is_some_and(|next| next.contains('@') && !next.contains("://"));
        found.extend(in_value(name, value).filter(|_| !is_cut));
    }
    found.dedup();
    found.truncate(KEPT);
    found
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// The port of a value that tells the program to listen on loopback, or 0 if it names none.
pub fn on_loopback(name: &str, value: &str) -> Option<u16> {
    let value = value.trim_start_matches("http://");
    let port = ["127.0.0.1", "localhost", "[::1]"].iter().find_map(|host| value.strip_prefix(host))?;
    let port = if port.is_empty() { 0 } else { port.strip_prefix(':')?.parse().ok()? };
    if says(name, &["bind", "listen"])
        || words(name).all(|word| says(word, &["host", "address", "addr", "server", "http"])) && !name.is_empty()
    {
        Some(port)
    } else {
        None
    }
}

fn parse(text: &str) -> Option<Address> {
    let (scheme, rest) =
        text.split_once("://").map_or((None, text), |(scheme, rest)| (scheme.rsplit(':').next(), rest));
    let (authority, after) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    // An `@` further on means that the part before it is a password with a slash in it.
    if scheme.is_some_and(|scheme| !SCHEMES.contains(&scheme)) || after.contains('@') {
        return None;
    }
    let place = authority.rsplit('@').next()?;
    let (host, port) = match (place.split_once(':'), scheme) {
        (Some((host, port)), _) => (host, Some(port.parse().ok()?)),
        (None, Some("http" | "ws")) => (place, Some(80)),
        (None, Some("https" | "wss")) => (place, Some(443)),
        _ => (place, None),
    };
    let is_label = |label: &str| {
        label.len() < 64
            && label.starts_with(|c: char| c.is_ascii_lowercase())
            && label.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == b'-')
    };
    let mut labels: Vec<&str> = host.trim_end_matches('.').split('.').collect();
    let is_of_pod =
        matches!(labels.as_slice(), [pod, subdomain, _, "svc", ..] if has_ordinal(pod) && is_label(subdomain));
    let subdomain = if is_of_pod { labels.remove(1) } else { "" };
    let (service, namespace, is_qualified) = match labels.as_slice() {
        [service] if !matches!(*service, "localhost" | "kubernetes" | "true" | "false") => (*service, "", false),
        [service, namespace] if !OUTSIDE.contains(namespace) => (*service, *namespace, false),
        [service, namespace, "svc"] | [service, namespace, "svc", "cluster", "local"] => (*service, *namespace, true),
        _ => return None,
    };
    let is_name = is_label(service) && (namespace.is_empty() || is_label(namespace)) && service != "kubernetes";
    if !is_name {
        return None;
    }
    Some(Address {
        service: service.to_owned(),
        subdomain: subdomain.to_owned(),
        namespace: namespace.to_owned(),
        is_qualified,
        port,
        is_port_implied: !place.contains(':') && port.is_some(),
    })
}

/// Whether it is named like a pod of a StatefulSet.
fn has_ordinal(name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(_, ordinal)| ordinal.parse::<u32>().is_ok())
}

impl Address {
    pub fn namespace_or<'a>(&'a self, own: &'a str) -> &'a str {
        crate::values::text::or_default(&self.namespace, own)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.service)?;
        for part in [&self.subdomain, &self.namespace].into_iter().filter(|part| !part.is_empty()) {
            write!(out, ".{part}")?;
        }
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_host_and_a_port_that_may_be_a_services_are_kept() {
        for (name, value, kept) in [
            ("DB_URL", "jdbc:postgresql://app:hunter2@db.data.svc.cluster.local:5432/app?a=b", "db.data:5432"),
            ("BROKERS", "one:9092, two:9092", "one:9092 two:9092"),
            ("REDIS_HOST", "redis", "redis"),
            ("PEER", "db-0.peers.shop.svc.cluster.local:81", "db-0.peers.shop:81"),
            ("PGHOST", "db", "db"),
            ("DB_ADDR", "db", "db"),
            ("CART_SERVICE", "cart:7070", "cart:7070"),
            ("WEB_SERVER", "nginx", ""),
            ("ANYTHING", "http://web/path", "web:80"),
            ("DB_URL", "postgres://app:1234/5@db", ""),
            ("DB_URL", "postgres://app:1234,hunter2:1@db", "db"),
            ("PASSWORD", "hunter:2", ""),
            ("API_URL", "https://example.com", ""),
            ("API_URL", "https://api.shop.test", ""),
            ("STORE_URL", "s3://bucket", ""),
            ("PUBLIC_URL", "http://web", ""),
            ("API_URL", "http://$(HOST):80", ""),
        ] {
            assert_eq!(Vec::from_iter(in_value(name, value).map(|each| each.to_string())).join(" "), kept, "{value}");
        }
    }

    #[test]
    fn a_command_line_names_them_in_flags_and_after_probers() {
        let words = [
            "--upstream",
            "web:80",
            "--token=abc:1",
            "--url=redis://app:12;34@db",
            "until nc -z -w 2 db 5432; do sleep 1; done",
        ];
        assert_eq!(Vec::from_iter(in_words(words.into_iter()).iter().map(ToString::to_string)), ["web:80", "db:5432"]);
    }
}
