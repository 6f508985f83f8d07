//! Which hosts may be contacted on a registry's word, and which of them may see its credentials.

use std::net::IpAddr;

use foregate_model::kinds::image::Reference;
use foregate_model::kinds::image::reference::DOCKER_HUB;
use foregate_model::kinds::image::registry::{Registry, host_matches};
use url::{Position, Url};

/// Public registries with the hosts that issue their tokens, and those that serve their content.
const KNOWN: [(&str, &[&str], &[&str]); 4] = [
    (
        DOCKER_HUB,
        &["auth.docker.io"],
        &[
            "production.*.docker.com",
            "docker-images-prod.*.r2.cloudflarestorage.com",
            "docker-images-prod.s3.*.*.amazonaws.com",
        ],
    ),
    ("ghcr.io", &[], &["pkg-containers.githubusercontent.com"]),
    ("quay.io", &[], &["cdn*.quay.io"]),
    ("registry.gitlab.com", &["gitlab.com"], &["cdn.registry.gitlab-static.net"]),
];

pub struct Hosts {
    /// Where the registry's API is.
    pub root: Url,
    /// It is on loopback, where plain HTTP is only a guess.
    pub may_need_tls: bool,
    pub settings: Registry,
    /// No host is contacted unless it is named.
    is_confined: bool,
}

impl Hosts {
    pub fn of(image: &Reference, mut settings: Registry, is_confined: bool) -> Option<Self> {
        let registry = image.registry.as_str();
        for (_, tokens, content) in KNOWN.iter().filter(|(known, ..)| *known == registry) {
            settings.token_hosts.extend(tokens.iter().map(ToString::to_string));
            settings.redirect_hosts.extend(content.iter().map(ToString::to_string));
        }
        if let Some(region) = image.ecr_region() {
            let domains = [format!("{region}."), format!("dualstack.{region}."), String::new()];
            let bucket = |domain: &String| format!("prod-{region}-starport-layer-bucket.s3.{domain}amazonaws.com");
            settings.redirect_hosts.extend(domains.iter().map(bucket));
        }
        let host = if registry == DOCKER_HUB { "registry-1.docker.io" } else { registry };
        let secure = Url::parse(&format!("https://{host}/v2/")).ok()?;
        let name = secure.host_str()?.trim_matches(['[', ']']);
        let is_local = name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
        let root =
            if is_local || settings.plain_http { Url::parse(&format!("http://{host}/v2/")).ok()? } else { secure };
        Some(Self { root, may_need_tls: is_local && !settings.plain_http, settings, is_confined })
    }

    pub fn is_own(&self, url: &Url) -> bool {
        host_of(url) == host_of(&self.root)
    }

    pub fn may_see_credentials(&self, url: &Url) -> bool {
        self.is_own(url) || is_among(&self.settings.token_hosts, url)
    }

    /// Why a realm or a redirect is not followed.
    pub fn objection_to(&self, url: &Url) -> Option<String> {
        let is_named = self.may_see_credentials(url) || is_among(&self.settings.redirect_hosts, url);
        if !["https", self.root.scheme()].contains(&url.scheme()) {
            Some(format!("it sends Foregate to {} without TLS", host_of(url)))
        } else {
            if self.is_confined && !is_named {
                Some(format!(
                    "it sends Foregate to {}, which is not among its tokenHosts or redirectHosts",
                    host_of(url)
                ))
            } else {
                None
            }
        }
    }
}

/// With its port, unless that is the scheme's usual one.
pub fn host_of(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn is_among(patterns: &[String], url: &Url) -> bool {
    patterns.iter().any(|pattern| host_matches(pattern, host_of(url)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(image: &str) -> Hosts {
        Hosts::of(&Reference::parse(image).unwrap(), Registry::default(), true).unwrap()
    }

    #[test]
    fn only_loopback_is_plain_without_being_told() {
        for (image, root) in [
            ("nginx", "https://registry-1.docker.io/v2/"),
            ("localhost:5000/web", "http://localhost:5000/v2/"),
            ("[::1]:5000/web", "http://[::1]:5000/v2/"),
            ("localhost.example.test/web", "https://localhost.example.test/v2/"),
        ] {
            assert_eq!(hosts(image).root.as_str(), root);
        }
    }

    #[test]
    fn content_hosts_see_no_credentials_and_others_nothing() {
        let hub = hosts("nginx");
        let rights = |url: &str| {
            let url = url.parse().unwrap();
            hub.objection_to(&url).is_none().then(|| hub.may_see_credentials(&url))
        };
        assert_eq!(rights("https://auth.docker.io/token"), Some(true));
        assert_eq!(rights("https://production.cloudfront.docker.com/blob"), Some(false));
        for url in ["http://auth.docker.io/", "https://auth.docker.io:8443/", "https://auth.docker.io@other.test/"] {
            assert_eq!(rights(url), None, "{url}");
        }
    }
}
