//! Reads from one repository as one login, answering the registry's challenges.

use axum::http::{HeaderValue, Method, StatusCode, header};
use http_auth::ChallengeRef;
use lru::LruCache;
use parking_lot::Mutex;
use serde_json::Value;
use url::Url;

use super::hosts::host_of;
use super::line::{Call, Failure, Line, Reply};
use super::login::Login;

/// A larger token is not kept.
const TOKEN_LIMIT: usize = 16 << 10;

/// By repository and the login's fingerprint. One that has expired is refused, and then replaced.
pub type Passes = Mutex<LruCache<(String, String), Pass>>;

#[derive(Clone)]
pub struct Pass {
    authorization: HeaderValue,
    /// The host that was not given the login, if the token is therefore an anonymous one.
    withheld_from: Option<String>,
}

pub struct Session<'a> {
    pub line: &'a Line,
    pub passes: &'a Passes,
    pub repository: &'a str,
    pub login: Option<&'a Login>,
}

impl Session<'_> {
    /// `path` is within the repository.
    pub async fn read(&self, method: Method, path: &str) -> Result<Reply, Failure> {
        let url = self.line.hosts.root.join(&format!("./{}/{path}", self.repository));
        let url = url.map_err(|error| Failure::Unusable(error.to_string()))?;
        let send = |pass: Option<&Pass>| {
            let authorization = pass.map(|pass| pass.authorization.clone());
            self.line.send(Call { method: method.clone(), url: url.clone(), authorization, form: String::new() })
        };
        let mut pass = self.pass();
        let mut reply = send(pass.as_ref()).await?;
        // ECR refuses an expired token with 403, which brings no challenge.
        if reply.status == StatusCode::FORBIDDEN && pass.take().is_some() {
            reply = send(None).await?;
        }
        if reply.status == StatusCode::UNAUTHORIZED && !reply.is_foreign {
            let new = pass.insert(self.answer(&reply).await?);
            self.passes.lock().put(self.key(), new.clone());
            reply = send(Some(new)).await?;
        }
        match reply.status {
            status if status.is_success() => Ok(reply),
            StatusCode::NOT_FOUND => Err(Failure::NotFound),
            status if is_refusal(status) && !reply.is_foreign => {
                Err(self.refusal(pass.is_some(), pass.and_then(|pass| pass.withheld_from)))
            }
            status => Err(Failure::Unusable(format!("it answers {status}"))),
        }
    }

    /// Whether the registry asks who is reading, and was not told.
    pub fn is_anonymous_by_token(&self) -> bool {
        self.pass().is_some_and(|pass| self.login.is_none() || pass.withheld_from.is_some())
    }

    fn key(&self) -> (String, String) {
        (self.repository.to_owned(), self.login.map(|login| login.fingerprint.clone()).unwrap_or_default())
    }

    fn pass(&self) -> Option<Pass> {
        self.passes.lock().get(&self.key()).cloned()
    }

    fn refusal(&self, was_answered: bool, withheld_from: Option<String>) -> Failure {
        Failure::Refused {
            is_of_login: was_answered && self.login.is_some() && withheld_from.is_none(),
            remark: withheld_from.map(|host| format!("{host} was given no login, as it is not among its tokenHosts")),
        }
    }

    async fn answer(&self, reply: &Reply) -> Result<Pass, Failure> {
        let lines = reply.headers.get_all(header::WWW_AUTHENTICATE).iter().filter_map(|line| line.to_str().ok());
        let challenges: Vec<ChallengeRef> = lines.flat_map(http_auth::parse_challenges).flatten().collect();
        let of_scheme = |scheme: &str| challenges.iter().find(|each| each.scheme.eq_ignore_ascii_case(scheme));
        match (of_scheme("bearer"), self.login.filter(|login| !login.is_identity_token && of_scheme("basic").is_some()))
        {
            (Some(challenge), _) => self.fetch_token(challenge).await,
            (None, Some(login)) => Ok(Pass { authorization: sensitive("Basic", login.secret())?, withheld_from: None }),
            (None, None) => Err(self.refusal(false, None)),
        }
    }

    async fn fetch_token(&self, challenge: &ChallengeRef<'_>) -> Result<Pass, Failure> {
        let said = |name: &str| {
            challenge
                .params
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.to_unescaped())
        };
        let url = said("realm").and_then(|realm| Url::parse(&realm).ok());
        let mut url = url.ok_or_else(|| Failure::Unusable("its challenge names no realm".to_owned()))?;
        let login = self.login.filter(|_| self.line.hosts.may_see_credentials(&url));
        let withheld_from = (login.is_none() && self.login.is_some()).then(|| host_of(&url).to_owned());
        let scope = said("scope").unwrap_or_else(|| format!("repository:{}:pull", self.repository));
        let wanted = said("service").map(|service| ("service", service)).into_iter().chain([("scope", scope)]);
        let call = match login {
            Some(login) if login.is_identity_token => {
                let grant =
                    [("grant_type", "refresh_token"), ("client_id", "foregate"), ("refresh_token", login.secret())];
                let form =
                    form_urlencoded::Serializer::new(String::new()).extend_pairs(wanted).extend_pairs(grant).finish();
                Call { method: Method::POST, url, authorization: None, form }
            }
            _ => {
                url.query_pairs_mut().extend_pairs(wanted);
                let authorization = login.map(|login| sensitive("Basic", login.secret())).transpose()?;
                Call { method: Method::GET, url, authorization, form: String::new() }
            }
        };
        let reply = self.line.send(call).await?;
        if is_refusal(reply.status) {
            return Err(self.refusal(!reply.is_foreign, withheld_from));
        }
        let answer: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let tokens = ["token", "access_token"].into_iter().filter_map(|key| answer.get(key)?.as_str());
        let token = tokens.into_iter().find(|token| (1..TOKEN_LIMIT).contains(&token.len()));
        let token =
            token.ok_or_else(|| Failure::Unusable(format!("its realm answers {} with no token", reply.status)))?;
        // A login that a redirect left behind was not tried.
        let withheld_from =
            withheld_from.or(reply.is_foreign.then(|| "the host that its realm redirects to".to_owned()));
        Ok(Pass { authorization: sensitive("Bearer", token)?, withheld_from })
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
