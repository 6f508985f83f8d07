//! Reads from one repository as one login, answering the registry's challenges.

use axum::http::{HeaderValue, Method, StatusCode, header};
use http_auth::ChallengeRef;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

use super::client::{Call, Failure, RegistryClient, Reply};
use super::hosts::host_of;
use super::login::Login;
use super::pauses::Reader;

/// A larger token is not kept.
const TOKEN_LIMIT: usize = 16 << 10;

/// One that has expired is refused, and then replaced.
pub type BearerTokens = Mutex<LruCache<Reader, Vec<BearerToken>>>;
/// The registry may ask who is reading, and so may the host that it redirects to.
const CHALLENGES: usize = 2;

#[derive(Clone)]
pub struct BearerToken {
    /// The host that asked for it. No other sees it.
    host: String,
    authorization: HeaderValue,
    /// The host that was not given the login, if the token is therefore an anonymous one.
    withheld_from: Option<String>,
}

pub struct Session<'a> {
    pub client: &'a RegistryClient,
    pub bearers: &'a BearerTokens,
    pub repository: &'a str,
    pub login: Option<&'a Login>,
}

impl Session<'_> {
    /// `path` is within the repository.
    pub async fn read(&self, method: Method, path: &str) -> Result<Reply, Failure> {
        let url = self.client.hosts.root.join(&format!("./{}/{path}", self.repository));
        let url = url.map_err(|error| Failure::Unusable(error.to_string()))?;
        let mut bearers = self.bearers();
        let mut reply = self.send_with_login(&method, &url, &mut bearers).await?;
        // Some registries and proxies know only GET.
        if reply.status == StatusCode::METHOD_NOT_ALLOWED && method == Method::HEAD {
            reply = self.send_with_login(&Method::GET, &url, &mut bearers).await?;
        }
        match reply.status {
            status if status.is_success() => Ok(reply),
            StatusCode::NOT_FOUND => Err(Failure::NotFound),
            status if is_refusal(status) && self.client.hosts.is_own(&reply.url) => {
                let bearer = bearers.into_iter().find(|bearer| bearer.host == host_of(&reply.url));
                Err(self.refusal(bearer.is_some(), bearer.and_then(|bearer| bearer.withheld_from)))
            }
            // The pod's login was not what the other host refused.
            StatusCode::UNAUTHORIZED => Err(self.refusal(false, None)),
            status => Err(Failure::Unusable(format!("it answers {status}"))),
        }
    }

    /// Answers the challenge of each host on the way, once.
    async fn send_with_login(
        &self,
        method: &Method,
        url: &Url,
        bearers: &mut Vec<BearerToken>,
    ) -> Result<Reply, Failure> {
        let mut reply = self.send(method, url, bearers).await?;
        // ECR refuses an expired token with 403, which brings no challenge.
        if reply.status == StatusCode::FORBIDDEN && !bearers.is_empty() {
            bearers.clear();
            reply = self.send(method, url, bearers).await?;
        }
        let mut answered: Vec<String> = Vec::new();
        while reply.status == StatusCode::UNAUTHORIZED && answered.len() < CHALLENGES {
            let host = host_of(&reply.url).to_owned();
            if answered.contains(&host) {
                break;
            }
            let new = self.answer(&reply).await?;
            bearers.retain(|bearer| bearer.host != host && bearer.host == host_of(url));
            bearers.push(new);
            self.bearers.lock().put(self.reader(), bearers.clone());
            answered.push(host);
            reply = self.send(method, url, bearers).await?;
        }
        Ok(reply)
    }

    async fn send(&self, method: &Method, url: &Url, bearers: &[BearerToken]) -> Result<Reply, Failure> {
        let authorizations = bearers.iter().map(|bearer| (bearer.host.clone(), bearer.authorization.clone())).collect();
        let call = Call { method: method.clone(), url: url.clone(), authorizations, form: String::new() };
        self.client.send(&self.reader(), call).await
    }

    /// Whether the registry asks who is reading, and was not told.
    pub fn is_anonymous_by_token(&self) -> bool {
        self.bearers().iter().any(|bearer| self.login.is_none() || bearer.withheld_from.is_some())
    }

    pub fn reader(&self) -> Reader {
        let login = self.login.map(|login| login.fingerprint.clone()).unwrap_or_default();
        Reader { repository: self.repository.to_owned(), login }
    }

    fn bearers(&self) -> Vec<BearerToken> {
        self.bearers.lock().get(&self.reader()).cloned().unwrap_or_default()
    }

    fn refusal(&self, was_answered: bool, withheld_from: Option<String>) -> Failure {
        Failure::Refused {
            is_of_login: was_answered && self.login.is_some() && withheld_from.is_none(),
            remark: withheld_from.map(|host| format!("{host} was given no login, as it is not among its tokenHosts")),
        }
    }

    async fn answer(&self, reply: &Reply) -> Result<BearerToken, Failure> {
        let lines = reply.headers.get_all(header::WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
        let challenges: Vec<ChallengeRef> = lines.flat_map(http_auth::parse_challenges).flatten().collect();
        let of_scheme = |scheme: &str| challenges.iter().find(|each| each.scheme.eq_ignore_ascii_case(scheme));
        if let Some(challenge) = of_scheme("bearer") {
            return self.fetch_token(challenge, &reply.url).await;
        }
        let host = host_of(&reply.url).to_owned();
        match self.login {
            Some(_) if !self.client.hosts.may_see_credentials(&reply.url) => Err(self.refusal(false, Some(host))),
            Some(login) if !login.is_identity_token && of_scheme("basic").is_some() => {
                Ok(BearerToken { host, authorization: sensitive("Basic", login.secret())?, withheld_from: None })
            }
            _ => Err(self.refusal(false, None)),
        }
    }

    async fn fetch_token(&self, challenge: &ChallengeRef<'_>, challenger: &Url) -> Result<BearerToken, Failure> {
        let said = |name: &str| {
            challenge
                .params
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.to_unescaped())
        };
        let url = said("realm").and_then(|realm| Url::parse(&realm).ok());
        let mut url = url.ok_or_else(|| Failure::Unusable("its challenge names no realm".to_owned()))?;
        let realm_host = host_of(&url).to_owned();
        // The realm would see the login, and the challenger a token that stands for it.
        let stranger = [&url, challenger].into_iter().find(|each| !self.client.hosts.may_see_credentials(each));
        let mut withheld_from = self.login.and(stranger).map(|each| host_of(each).to_owned());
        let login = if stranger.is_none() { self.login } else { None };
        let scope = said("scope").unwrap_or_else(|| format!("repository:{}:pull", self.repository));
        let wanted = said("service").map(|service| ("service", service)).into_iter().chain([("scope", scope)]);
        let call = match login {
            Some(login) if login.is_identity_token => {
                let grant =
                    [("grant_type", "refresh_token"), ("client_id", "foregate"), ("refresh_token", login.secret())];
                let form =
                    form_urlencoded::Serializer::new(String::new()).extend_pairs(wanted).extend_pairs(grant).finish();
                Call { method: Method::POST, url, authorizations: Vec::new(), form }
            }
            _ => {
                url.query_pairs_mut().extend_pairs(wanted);
                let authorization = login.map(|login| sensitive("Basic", login.secret())).transpose()?;
                let authorizations = Vec::from_iter(authorization.map(|value| (realm_host.clone(), value)));
                Call { method: Method::GET, url, authorizations, form: String::new() }
            }
        };
        let reply = self.client.send(&self.reader(), call).await?;
        let was_redirected = host_of(&reply.url) != realm_host;
        if is_refusal(reply.status) {
            return Err(self.refusal(!was_redirected && self.client.hosts.is_own(challenger), withheld_from));
        }
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let tokens = ["token", "access_token"].into_iter().filter_map(|key| answer.get(key)?.as_str());
        let token = tokens.into_iter().find(|token| (1..TOKEN_LIMIT).contains(&token.len()));
        let token =
            token.ok_or_else(|| Failure::Unusable(format!("its realm answers {} with no token", reply.status)))?;
        // A login that a redirect left behind was not tried.
        if was_redirected && withheld_from.is_none() {
            withheld_from = Some("the host that its realm redirects to".to_owned());
        }
        Ok(BearerToken {
            host: host_of(challenger).to_owned(),
            authorization: sensitive("Bearer", token)?,
            withheld_from,
        })
    }
}

fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}

fn sensitive(scheme: &str, secret: &str) -> Result<HeaderValue, Failure> {
    let value = HeaderValue::try_from(format!("{scheme} {secret}"));
    let mut value = value.map_err(|_| Failure::Unusable("a token has characters that no header may".to_owned()))?;
    value.set_sensitive(true);
    Ok(value)
}
