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
use crate::sources::transport::proxy::Proxy;
use crate::sources::transport::{cause, route, trust};

const REPLY_LIMIT: usize = 1 << 20;
const TIMEOUT: Duration = Duration::from_secs(10);
const REDIRECTS: usize = 5;
const ATTEMPTS: u32 = 3;
/// How long a registry that cannot be reached is left alone.
const DOWN_TIME: Duration = Duration::from_secs(15);
/// A longer `Retry-After` is honoured by giving up.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_hours(6);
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
    pub authorization: Option<HeaderValue>,
    pub form: String,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// It came from another host than the one that was asked.
    pub is_foreign: bool,
}

type Http = Client<HttpsConnector<route::Dialer>, Full<Bytes>>;

pub struct Line {
    pub hosts: Hosts,
    /// Each with what a forwarding proxy needs.
    clients: Mutex<LruCache<Origin, (Http, Option<HeaderValue>)>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last_reply: Option<Instant>,
    /// No request goes out until then.
    pause: Option<Pause>,
}

#[derive(Clone)]
struct Pause {
    until: Instant,
    is_worth_waiting: bool,
    why: String,
}

impl Line {
    pub fn new(hosts: Hosts) -> Self {
        Self { hosts, clients: recent(8), state: Mutex::default() }
    }

    /// Follows redirects. Credentials stay behind when one leaves the host.
    pub async fn send(&self, mut call: Call) -> Result<Reply, Failure> {
        let mut is_foreign = false;
        for _ in 0..=REDIRECTS {
            if let Some(objection) = self.hosts.objection_to(&call.url) {
                return Err(Failure::Unusable(objection));
            }
            let reply = self.send_patiently(&call).await?;
            let location = reply.header(header::LOCATION).and_then(|location| call.url.join(location).ok());
            let Some(next) = location.filter(|_| reply.status.is_redirection() && call.form.is_empty()) else {
                return Ok(Reply { is_foreign, ..reply });
            };
            is_foreign |= host_of(&next) != host_of(&call.url);
            call = Call { url: next, authorization: call.authorization.filter(|_| !is_foreign), ..call };
        }
        Err(Failure::Unusable("its redirects do not end".to_owned()))
    }

    async fn send_patiently(&self, call: &Call) -> Result<Reply, Failure> {
        let mut attempt = 0;
        loop {
            self.sit_out_pause().await?;
            let (began, is_last) = (Instant::now(), attempt + 1 == ATTEMPTS);
            let why = match tokio::time::timeout(TIMEOUT, self.exchange(call)).await {
                Ok(Ok(reply)) => match self.heed(&reply) {
                    None => return Ok(reply),
                    Some(why) => why,
                },
                Ok(Err(Failure::Trouble(why))) if is_last => return Err(self.give_up(why, began)),
                Ok(Err(Failure::Trouble(why))) => why,
                Ok(Err(failure)) => return Err(failure),
                Err(_) => return Err(self.give_up(format!("it did not answer in {TIMEOUT:?}"), began)),
            };
            if is_last {
                return Err(Failure::Trouble(why));
            }
            tokio::time::sleep(Duration::from_millis(50) * attempt).await;
            attempt += 1;
        }
    }

    async fn sit_out_pause(&self) -> Result<(), Failure> {
        let pause = self.state.lock().pause.clone();
        match pause.filter(|pause| pause.until > Instant::now()) {
            Some(pause) if pause.is_worth_waiting => tokio::time::sleep_until(pause.until.into()).await,
            Some(pause) => return Err(Failure::Trouble(pause.why)),
            None => {}
        }
        Ok(())
    }

    /// Notes what a reply says of the registry's state, and says why if the request should be made again.
    fn heed(&self, reply: &Reply) -> Option<String> {
        let (mut state, now) = (self.state.lock(), Instant::now());
        state.last_reply = Some(now);
        let is_throttled = reply.status == StatusCode::TOO_MANY_REQUESTS;
        let why = (is_throttled || reply.status.is_server_error()).then(|| format!("it answers {}", reply.status))?;
        if let Some(length) = reply.retry_after().or(is_throttled.then_some(USUAL_PAUSE)) {
            let until = now + length.min(LONGEST_PAUSE);
            if state.pause.as_ref().is_none_or(|pause| pause.until < until) {
                state.pause = Some(Pause { until, is_worth_waiting: length <= LONGEST_WAIT, why: why.clone() });
            }
        }
        Some(why)
    }

    /// If no other request had a reply meanwhile, the whole registry is down.
    fn give_up(&self, why: String, began: Instant) -> Failure {
        let (mut state, until) = (self.state.lock(), Instant::now() + DOWN_TIME);
        if state.last_reply.is_none_or(|last| last < began) && state.pause.as_ref().is_none_or(|own| own.until < until)
        {
            state.pause = Some(Pause { until, is_worth_waiting: false, why: why.clone() });
        }
        Failure::Trouble(why)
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
        let mut request = Request::builder()
            .method(&call.method)
            .uri(uri)
            .header(header::ACCEPT, ACCEPTED)
            .header(header::USER_AGENT, concat!("foregate/", env!("CARGO_PKG_VERSION")));
        let form = (!call.form.is_empty()).then(|| HeaderValue::from_static("application/x-www-form-urlencoded"));
        for (name, value) in [
            (header::AUTHORIZATION, call.authorization.clone()),
            (header::PROXY_AUTHORIZATION, for_proxy),
            (header::CONTENT_TYPE, form),
        ] {
            request = value.into_iter().fold(request, |request, value| request.header(&name, value));
        }
        let request = request.body(Full::from(call.form.clone())).map_err(|error| unusable(&error))?;
        let lost = |error: &(dyn std::error::Error + 'static)| Failure::Trouble(cause(error));
        let (head, body) = client.request(request).await.map_err(|error| lost(&error))?.into_parts();
        let body =
            Limited::new(body, REPLY_LIMIT).collect().await.map_err(|error| match error.is::<LengthLimitError>() {
                true => Failure::Unusable(format!("its reply is over {} MiB", REPLY_LIMIT >> 20)),
                false => lost(&*error),
            })?;
        Ok(Reply { status: head.status, headers: head.headers, body: body.to_bytes(), is_foreign: false })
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
