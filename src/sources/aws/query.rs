//! AWS's Query protocol, for the few calls to EC2 and ELB. Their SDKs would triple the time of a build.

use std::time::{Duration, SystemTime};

use aws_config::SdkConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_smithy_http_client::Connector;
use aws_smithy_runtime_api::client::http::HttpConnector;
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use aws_smithy_types::body::SdkBody;
use aws_smithy_types::byte_stream::ByteStream;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{ATTEMPT_TIMEOUT, ATTEMPTS, FIRST_RETRY, Read, failure, root_cause};
use crate::model::{Labels, hash_of};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded; charset=utf-8");
/// Credentials are fetched again this long before they expire.
const RENEW_BEFORE: Duration = Duration::from_mins(5);
/// Ends a listing whose tokens never do.
const PAGE_LIMIT: usize = 1000;

pub struct Query {
    config: SdkConfig,
    pub region: String,
    connector: Connector,
    credentials: tokio::sync::Mutex<Option<Credentials>>,
}

/// A list, whose entries EC2 calls `item` and ELB `member`.
#[derive(Deserialize)]
pub struct Set<T> {
    #[serde(default = "Vec::new", alias = "member")]
    pub item: Vec<T>,
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self { item: Vec::new() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tag {
    #[serde(alias = "Key")]
    key: String,
    #[serde(alias = "Value")]
    value: String,
}

impl Set<Tag> {
    pub fn labels(self) -> Labels {
        self.item.into_iter().map(|tag| (tag.key, tag.value)).collect()
    }
}

/// One answer to a listing: its entries, and the token for the next.
pub trait Page: DeserializeOwned {
    type Entry;
    const TOKEN: &str;
    fn split(self) -> (Vec<Self::Entry>, String);
}

struct Refusal {
    code: String,
    detail: String,
    is_passing: bool,
}

impl Refusal {
    fn of(error: &(dyn std::error::Error + 'static), is_passing: bool) -> Self {
        Self { code: String::new(), detail: root_cause(error), is_passing }
    }
}

impl Query {
    pub fn new(config: SdkConfig, region: String, connector: Connector) -> Self {
        Self { config, region, connector, credentials: tokio::sync::Mutex::default() }
    }

    /// Every entry of a listing. A page may be empty and still not be the last.
    pub async fn list<P: Page>(&self, action: &str, parameters: &[(&str, &str)]) -> Read<Vec<P::Entry>> {
        let (mut entries, mut token) = (Vec::new(), String::new());
        for _ in 0..PAGE_LIMIT {
            let continued: Vec<_> =
                parameters.iter().copied().chain((!token.is_empty()).then_some((P::TOKEN, token.as_str()))).collect();
            let (page, next) = self.call::<P>(action, &continued).await?.split();
            entries.extend(page);
            if next.is_empty() {
                return Ok(entries);
            } else if next == token {
                break;
            }
            token = next;
        }
        Err(failure(action, "", "its pages do not end"))
    }

    /// Makes the call that an IAM action names, and tries again with back-off if it is throttled or lost.
    pub async fn call<T: DeserializeOwned>(&self, action: &str, parameters: &[(&str, &str)]) -> Read<T> {
        let (service, name) = action.split_once(':').unwrap_or_default();
        let version = if service == "ec2" { "2016-11-15" } else { "2015-12-01" };
        let body = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", name), ("Version", version)])
            .extend_pairs(parameters)
            .finish();
        let mut attempt = 1;
        loop {
            let timed_out = || {
                Err(Refusal { code: String::new(), detail: "AWS did not answer in time".to_owned(), is_passing: true })
            };
            match tokio::time::timeout(ATTEMPT_TIMEOUT, self.send(service, &body)).await.unwrap_or_else(|_| timed_out())
            {
                Ok(xml) if !xml.contains(&format!("{name}Response")) => {
                    return Err(failure(action, "", "the answer is not AWS's"));
                }
                Ok(xml) => {
                    return quick_xml::de::from_str(&xml)
                        .map_err(|error| failure(action, "", &format!("the answer has an unexpected shape: {error}")));
                }
                Err(refusal) if refusal.is_passing && attempt < ATTEMPTS => {
                    // Jitter keeps the replicas that were throttled together from coming back together.
                    let share = (hash_of(SystemTime::now()) % 50 + 50) as u32;
                    tokio::time::sleep(FIRST_RETRY * (1 << (attempt - 1)) * share / 100).await;
                    attempt += 1;
                }
                Err(refusal) => return Err(failure(action, &refusal.code, &refusal.detail)),
            }
        }
    }

    async fn send(&self, service: &str, body: &str) -> Result<String, Refusal> {
        let request = self.signed(service, body).await.map_err(|error| Refusal::of(error.as_ref(), false))?;
        let response = self.connector.call(request).await.map_err(|error| Refusal::of(&error, true))?;
        let status = response.status().as_u16();
        let bytes = ByteStream::new(response.into_body()).collect().await.map_err(|error| Refusal::of(&error, true))?;
        let xml = String::from_utf8_lossy(&bytes.into_bytes()).into_owned();
        if status == 200 {
            return Ok(xml);
        }
        let element = |name: &str| Some(xml.split_once(&format!("<{name}>"))?.1.split('<').next()?.trim().to_owned());
        let code = element("Code").unwrap_or_else(|| format!("HTTP {status}"));
        if code.contains("Expired") || code == "AuthFailure" {
            self.credentials.lock().await.take();
        }
        let is_passing = status >= 500 || status == 429 || code.contains("Throttl") || code == "RequestLimitExceeded";
        Err(Refusal { code, detail: element("Message").unwrap_or_default(), is_passing })
    }

    async fn signed(&self, service: &str, body: &str) -> anyhow::Result<HttpRequest> {
        let (url, identity) = (self.endpoint(service), self.current_credentials().await?.into());
        let signer = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name(service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let signable =
            SignableRequest::new("POST", url.as_str(), [FORM].into_iter(), SignableBody::Bytes(body.as_bytes()))?;
        let (instructions, _) = sign(signable, &signer.into())?.into_parts();
        let headers = instructions.headers().chain([FORM]);
        let request =
            headers.fold(axum::http::Request::post(&url), |request, (name, value)| request.header(name, value));
        Ok(request.body(SdkBody::from(body))?.try_into()?)
    }

    async fn current_credentials(&self) -> anyhow::Result<Credentials> {
        let mut cached = self.credentials.lock().await;
        let lasts = |each: &&Credentials| each.expiry().is_none_or(|expiry| expiry > SystemTime::now() + RENEW_BEFORE);
        if let Some(credentials) = cached.as_ref().filter(lasts) {
            return Ok(credentials.clone());
        }
        let provider =
            self.config.credentials_provider().ok_or_else(|| anyhow::anyhow!("there are no AWS credentials"))?;
        Ok(cached.insert(provider.provide_credentials().await?).clone())
    }

    fn endpoint(&self, service: &str) -> String {
        let variable =
            if service == "ec2" { "AWS_ENDPOINT_URL_EC2" } else { "AWS_ENDPOINT_URL_ELASTIC_LOAD_BALANCING_V2" };
        match std::env::var(variable).ok().as_deref().or(self.config.endpoint_url()) {
            Some(url) => format!("{}/", url.trim_end_matches('/')),
            None => format!(
                "https://{service}.{}.amazonaws.com{}/",
                self.region,
                if self.region.starts_with("cn-") { ".cn" } else { "" }
            ),
        }
    }
}

/// Declares the part of an answer that is read, with every element optional.
macro_rules! answers {
    ($case:literal; $(struct $name:ident { $($fields:tt)* })*) => {$(
        #[derive(Default, serde::Deserialize)]
        #[serde(default, rename_all = $case)]
        struct $name { $($fields)* }
    )*};
}
pub(super) use answers;
