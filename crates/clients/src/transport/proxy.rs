//! Which proxy, if any, leads to the server.

use anyhow::{Context, Result, bail};
use axum::http::{HeaderValue, Uri};
use base64::Engine;
use percent_encoding::percent_decode_str;
use url::Url;

use super::no_proxy;

#[derive(Clone)]
pub struct Proxy {
    /// Where it listens, as an http or https URL without credentials.
    pub address: Uri,
    pub is_socks: bool,
    pub credentials: Option<(String, String)>,
    /// The setting that named it.
    origin: &'static str,
}

impl Proxy {
    /// One that is configured, and comes with its setting's name, has no exceptions. Without one, the environment decides.
    pub fn choose(server: &Uri, configured: Option<(&'static str, &str)>) -> Result<Option<Self>> {
        let from_environment = || {
            let is_plain = server.scheme_str() == Some("http");
            let exceptions = variable(["NO_PROXY", "no_proxy"]).unwrap_or_default().1;
            variable(if is_plain { ["HTTP_PROXY", "http_proxy"] } else { ["HTTPS_PROXY", "https_proxy"] })
                .filter(|_| !no_proxy::exempts(&exceptions, server))
        };
        let chosen = configured.map(|(origin, url)| (origin, url.to_owned())).or_else(from_environment);
        chosen
            .map(|(origin, url)| Self::parse(origin, &url).with_context(|| format!("{origin} is no proxy's URL")))
            .transpose()
    }

    /// No error quotes the text, which may hold a password.
    pub fn parse(origin: &'static str, text: &str) -> Result<Self> {
        let url = Url::parse(&if text.contains("://") { text.to_owned() } else { format!("http://{text}") })?;
        let (scheme, usual_port, is_socks) = match url.scheme() {
            "http" => ("http", 80, false),
            "https" => ("https", 443, false),
            "socks5" | "socks5h" => ("http", 1080, true),
            _ => bail!("its scheme is none of http, https and socks5"),
        };
        if url[url::Position::BeforePath..].contains('@') {
            bail!("a `/`, `?` or `#` in its credentials must be percent-encoded");
        }
        let host = url.host_str().context("it has no host")?;
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let has_credentials = !url.username().is_empty() || url.password().is_some();
        Ok(Self {
            address: format!("{scheme}://{host}:{}", url.port().unwrap_or(usual_port)).parse()?,
            is_socks,
            credentials: if has_credentials {
                Some((decoded(url.username()), decoded(url.password().unwrap_or_default())))
            } else {
                None
            },
            origin,
        })
    }

    pub fn uses_tls(&self) -> bool {
        self.address.scheme_str() == Some("https")
    }

    /// Requests in plain HTTP are handed to the proxy as they are, since most proxies tunnel only to ports of TLS.
    pub fn forwards(&self, server: &Uri) -> bool {
        !self.is_socks && server.scheme_str() == Some("http")
    }

    pub fn authorization(&self) -> Option<HeaderValue> {
        let (user, password) = self.credentials.as_ref()?;
        let encoded = base64::prelude::BASE64_STANDARD.encode(format!("{user}:{password}"));
        let mut header = HeaderValue::try_from(format!("Basic {encoded}")).ok()?;
        header.set_sensitive(true);
        Some(header)
    }
}

impl std::fmt::Display for Proxy {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "the proxy {} (from {})", self.address.authority().map_or("", |each| each.as_str()), self.origin)
    }
}

/// The first that is set and not empty, with its name.
fn variable(names: [&'static str; 2]) -> Option<(&'static str, String)> {
    names.into_iter().find_map(|name| Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?)))
}
