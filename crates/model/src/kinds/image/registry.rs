//! The configuration's `registries`.

use serde::Deserialize;

use super::reference::{is_host, is_path};
use crate::values::text::glob_matches;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Registry {
    /// A pattern, as for `host_matches`.
    pub host: String,
    /// Each is a host, perhaps with a path under which it keeps the repositories.
    pub mirrors: Vec<String>,
    pub plain_http: bool,
    /// CAs in PEM, besides the system's.
    pub ca: String,
    pub proxy: Option<String>,
    /// Other hosts that issue its tokens, and so are given its credentials.
    pub token_hosts: Vec<String>,
    /// Other hosts from which it serves content. They are given no credentials.
    pub redirect_hosts: Vec<String>,
}

impl Registry {
    pub fn fault(&self) -> Option<String> {
        let mut patterns = [&self.host].into_iter().chain(&self.token_hosts).chain(&self.redirect_hosts);
        if patterns.clone().chain(&self.mirrors).any(|each| each.contains('@')) {
            return Some("a host or a mirror has a login; put that in the Docker configuration".to_owned());
        }
        let is_mirror = |mirror: &&String| {
            let (host, path) = mirror.split_once('/').unwrap_or((mirror, "a"));
            is_host(host) && is_path(path)
        };
        let host = patterns.find(|pattern| !is_host(&pattern.replace('*', "a")));
        host.map(|host| format!("`{host}` is no host; write one such as registry.example.com:5000 or *.example.com"))
            .or_else(|| {
                let mirror = self.mirrors.iter().find(|mirror| !is_mirror(mirror))?;
                Some(format!("`{mirror}` is no mirror; write one such as mirror.example.com/hub, without a scheme"))
            })
    }
}

/// As the kubelet matches a Secret's hosts: `*` stays within one label, and the ports must be the same.
pub fn host_matches(pattern: &str, host: &str) -> bool {
    fn split(host: &str) -> (&str, &str) {
        host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((host, ""))
    }
    let pattern = pattern.to_ascii_lowercase();
    let host = host.to_ascii_lowercase();
    let (pattern, wanted_port) = split(&pattern);
    let (host, port) = split(&host);
    wanted_port == port
        && pattern.split('.').count() == host.split('.').count()
        && pattern.split('.').zip(host.split('.')).all(|(pattern, label)| glob_matches(pattern, label))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_stands_for_one_label_and_no_port() {
        assert!(host_matches("*.dkr.ecr.*.amazonaws.com", "1.dkr.ecr.eu-west-1.amazonaws.com"));
        assert!(host_matches("Registry.test:5000", "registry.test:5000"));
        for host in ["a.b.corp.test", "corp.test", "a.corp.test:5000", "a.corp.test.other", "a.xcorp.test"] {
            assert!(!host_matches("*.corp.test", host), "{host}");
        }
    }
}
