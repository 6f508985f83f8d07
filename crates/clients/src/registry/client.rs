//! Requests to one registry and to the hosts that it names, within limits of time, size and rate.

use std::time::{Duration, Instant};

use axum::body::Bytes;
use axum::http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use jiff::Timestamp;
use lru::LruCache;
use parking_lot::Mutex;
use url::{Origin, Url};

use super::cache::recent;
use super::hosts::{Hosts, host_of};
use super::pauses::{Paused, Pauses, Reader};
use crate::transport::proxy::Proxy;
use crate::transport::{cause, route, trust};

const REPLY_LIMIT: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
const REDIRECTS: usize = 5;
const ATTEMPTS: u32 = 3;
/// How many of the servers that a registry names are remembered.
const SERVERS: usize = 8;
const PING_TIMEOUT: Duration = Duration::from_secs(2);
const USUAL_PAUSE: Duration = Duration::from_secs(30);
const ACCEPTED: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json, */*";

/// Each text is worded to follow the registry's name and a colon.
#[derive(Clone)]
pub enum Failure {
    NotFound,
    Refused {
        /// The login itself was tried, so it is what was refused.
        is_of_login: bool,
        remark: Option<String>,
    },
    /// It may pass.
    Trouble(String),
    /// Asking again would change nothing.
    Unusable(String),
}

#[derive(Clone)]
pub struct Call {
    pub method: Method,
    pub url: Url,
    /// Each with the one host that may see it.
    pub authorizations: Vec<(String, HeaderValue)>,
    pub form: String,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Where it came from, after any redirects.
    pub url: Url,
}

type Http = Client<HttpsConnector<route::Dialer>, Full<Bytes>>;

pub struct RegistryClient {
    pub hosts: Hosts,
    /// Each with what a forwarding proxy needs.
    clients: Mutex<LruCache<Origin, (Http, Option<HeaderValue>)>>,
    pauses: Pauses,
    last_replies: Mutex<LruCache<Origin, Instant>>,
    /// When the last ping that got no reply ended.
    failed_pings: Mutex<LruCache<Origin, Instant>>,
    /// Held during a ping, so that those who ask meanwhile share it.
    pinging: tokio::sync::Mutex<()>,
}

impl RegistryClient {
    pub fn new(hosts: Hosts) -> Self {
        Self {
            hosts,
            clients: recent(SERVERS),
            pauses: Pauses::new(),
            last_replies: recent(SERVERS),
            failed_pings: recent(SERVERS),
            pinging: tokio::sync::Mutex::default(),
        }
    }

    /// Follows redirects.
    pub async fn send(&self, reader: &Reader, mut call: Call) -> Result<Reply, Failure> {
        for _ in 0..=REDIRECTS {
            if let Some(objection) = self.hosts.objection_to(&call.url) {
                return Err(Failure::Unusable(objection));
            }
            let reply = self.send_patiently(reader, &call).await?;
            let location = reply.header(header::LOCATION).and_then(|location| call.url.join(location).ok());
            match location {
                Some(next) if reply.status.is_redirection() && call.form.is_empty() => call.url = next,
                _ => return Ok(reply),
            }
        }
        Err(Failure::Unusable("its redirects do not end".to_owned()))
    }

    async fn send_patiently(&self, reader: &Reader, call: &Call) -> Result<Reply, Failure> {
        let mut attempt = 0;
        loop {
            for who in [Paused::Server(call.url.origin()), Paused::Reader(reader.clone())] {
                self.pauses.wait(&who).await.map_err(Failure::Trouble)?;
            }
            let began = Instant::now();
            let is_last = attempt + 1 == ATTEMPTS;
            let why = match tokio::time::timeout(TIMEOUT, self.exchange(call)).await {
                Ok(Ok(reply)) => match self.why_to_retry(reader, &reply) {
                    None => return Ok(reply),
                    Some(why) => why,
                },
                Ok(Err(Failure::Trouble(why))) if is_last => return Err(self.give_up(reader, call, why, began).await),
                Ok(Err(Failure::Trouble(why))) => why,
                Ok(Err(failure)) => return Err(failure),
                Err(_) => {
                    return Err(self.give_up(reader, call, format!("it did not answer in {TIMEOUT:?}"), began).await);
                }
            };
            if is_last {
                return Err(Failure::Trouble(why));
            }
            tokio::time::sleep(Duration::from_millis(50) * attempt).await;
            attempt += 1;
        }
    }

    /// Also notes a rate limit.
    fn why_to_retry(&self, reader: &Reader, reply: &Reply) -> Option<String> {
        let is_throttled = reply.status == StatusCode::TOO_MANY_REQUESTS;
        if !is_throttled && !reply.status.is_server_error() {
            return None;
        }
        let why = format!("it answers {}", reply.status);
        if let Some(length) = reply.retry_after().or(is_throttled.then_some(USUAL_PAUSE)) {
            self.pauses.note_rate_limit(Paused::Reader(reader.clone()), length, &why);
        }
        Some(why)
    }

    async fn give_up(&self, reader: &Reader, call: &Call, why: String, began: Instant) -> Failure {
        let is_up = self.is_up(&call.url, began).await;
        let who = if is_up { Paused::Reader(reader.clone()) } else { Paused::Server(call.url.origin()) };
        self.pauses.note_silence(who, &why);
        Failure::Trouble(why)
    }

    /// Whether a server has answered anything since a time. If not, it is pinged, as only one repository may be slow.
    pub async fn is_up(&self, server: &Url, since: Instant) -> bool {
        let origin = server.origin();
        let has_replied = || self.last_replies.lock().get(&origin).is_some_and(|last| *last >= since);
        let asked = Instant::now();
        let _turn = self.pinging.lock().await;
        let has_just_failed = self.failed_pings.lock().get(&origin).is_some_and(|ended| *ended >= asked);
        if has_replied() || has_just_failed {
            return has_replied();
        }
        let Ok(url) = server.join("/v2/") else { return false };
        let ping = Call { method: Method::HEAD, url, authorizations: Vec::new(), form: String::new() };
        drop(tokio::time::timeout(PING_TIMEOUT, self.exchange(&ping)).await);
        if !has_replied() {
            self.failed_pings.lock().put(origin.clone(), Instant::now());
        }
        has_replied()
    }

    /// Whether the registry has missed a ping, and has answered nothing since.
    pub fn is_silent(&self) -> bool {
        let origin = self.hosts.root.origin();
        let failed = self.failed_pings.lock().get(&origin).copied();
        failed > self.last_replies.lock().get(&origin).copied()
    }

    async fn exchange(&self, call: &Call) -> Result<Reply, Failure> {
        let plain = self.exchange_at(&call.url, call).await;
        let may_want_tls = match &plain {
            Ok(reply) => reply.status == StatusCode::BAD_REQUEST,
            Err(failure) => matches!(failure, Failure::Trouble(_)),
        };
        let mut secure = call.url.clone();
        if may_want_tls && self.hosts.may_need_tls && secure.scheme() == "http" && secure.set_scheme("https").is_ok() {
            return self.exchange_at(&secure, call).await;
        }
        plain
    }

    async fn exchange_at(&self, url: &Url, call: &Call) -> Result<Reply, Failure> {
        // No error quotes the URL, whose query may be a signature.
        let unusable = |error: &dyn std::fmt::Display| Failure::Unusable(format!("{error:#}"));
        let uri: Uri = url.as_str().parse().map_err(|error| unusable(&error))?;
        let (client, for_proxy) = self.client(url, &uri).map_err(|error| unusable(&error))?;
        let authorization = call.authorizations.iter().find(|(host, _)| host == host_of(url));
        let mut request = Request::builder()
            .method(&call.method)
            .uri(uri)
            .header(header::ACCEPT, ACCEPTED)
            .header(header::USER_AGENT, concat!("foregate/", env!("CARGO_PKG_VERSION")));
        let form = if !call.form.is_empty() {
            Some(HeaderValue::from_static("application/x-www-form-urlencoded"))
        } else {
            None
        };
        for (name, value) in [
            (header::AUTHORIZATION, authorization.map(|(_, value)| value.clone())),
            (header::PROXY_AUTHORIZATION, for_proxy),
            (header::CONTENT_TYPE, form),
        ] {
            request = value.into_iter().fold(request, |request, value| request.header(&name, value));
        }
        let request = request.body(Full::from(call.form.clone())).map_err(|error| unusable(&error))?;
        let lost = |error: &(dyn std::error::Error + 'static)| Failure::Trouble(cause(error));
        let (head, body) = client.request(request).await.map_err(|error| lost(&error))?.into_parts();
        self.last_replies.lock().put(call.url.origin(), Instant::now());
        let body = Limited::new(body, REPLY_LIMIT).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() {
                Failure::Unusable(format!("its reply is over {} MiB", REPLY_LIMIT >> 20))
            } else {
                lost(&*error)
            }
        })?;
        Ok(Reply { status: head.status, headers: head.headers, body: body.to_bytes(), url: url.clone() })
    }

    fn client(&self, url: &Url, uri: &Uri) -> anyhow::Result<(Http, Option<HeaderValue>)> {
        let settings = &self.hosts.settings;
        let open = || {
            let proxy = Proxy::choose(uri, settings.proxy.as_deref().map(|url| ("the configuration", url)))?;
            let for_proxy = proxy.as_ref().filter(|proxy| proxy.forwards(uri)).and_then(Proxy::authorization);
            let connector = route::connector(proxy, trust::system_and(&settings.ca)?, None)?;
            Ok((Client::builder(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector), for_proxy))
        };
        self.clients.lock().try_get_or_insert(url.origin(), open).cloned()
    }
}

impl Reply {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// It is a number of seconds or a date.
    fn retry_after(&self) -> Option<Duration> {
        let text = self.header(header::RETRY_AFTER)?;
        text.parse().ok().map(Duration::from_secs).or_else(|| {
            let time = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
            Some(time.duration_since(Timestamp::now()).try_into().unwrap_or_default())
        })
    }
}
