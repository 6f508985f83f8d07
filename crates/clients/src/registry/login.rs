//! Credentials for a registry, and those that Foregate has of its own.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use foregate_model::kinds::image::reference::DOCKER_HUB;
use foregate_model::values::digest::digest;
use secrecy::{ExposeSecret, SecretString};

use super::cache::Cache;
use crate::aws::ecr;

const KEPT: usize = 64;
/// ECR's tokens last twelve hours, and those of usual helpers one.
const LIFETIME: Duration = Duration::from_mins(10);
const FAILURE_LIFETIME: Duration = Duration::from_secs(30);
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub struct Login {
    /// A token that is traded for others; or else `USER:PASSWORD` in base64.
    pub(crate) is_identity_token: bool,
    secret: SecretString,
    /// Tells logins apart in the keys of caches.
    pub fingerprint: String,
}

impl Login {
    fn new(secret: String, is_identity_token: bool) -> Self {
        Self { is_identity_token, fingerprint: digest(&secret), secret: secret.into() }
    }

    pub(crate) fn with_password(user: &str, password: &str) -> Self {
        Self::new(BASE64_STANDARD.encode(format!("{user}:{password}")), false)
    }

    pub fn secret(&self) -> &str {
        self.secret.expose_secret()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Issuer {
    /// The Docker configuration and its helpers, for a host.
    Docker(String),
    /// AWS, for a region.
    Ecr(String),
}

/// The error says why an issuer that should have a login gave none.
type Issued = Result<Option<Login>, String>;

pub struct OwnLogins(Cache<Issuer, Issued>);

impl Default for OwnLogins {
    fn default() -> Self {
        Self(Cache::new(KEPT, |issued| if issued.is_ok() { LIFETIME } else { FAILURE_LIFETIME }))
    }
}

impl OwnLogins {
    pub async fn get(&self, issuer: Issuer) -> Issued {
        let ask = || {
            let asked = tokio::time::timeout(TIMEOUT, issuer.clone().issue());
            async { asked.await.unwrap_or_else(|_| Err("no credentials came in time".to_owned())) }
        };
        self.0.get(issuer.clone(), None, ask).await
    }
}

impl Issuer {
    async fn issue(self) -> Issued {
        match self {
            Self::Ecr(region) => Ok(Some(Login::new(ecr::token(&region).await?, false))),
            Self::Docker(host) => {
                // The runtime would wait at its end for a helper that hangs on one of its own threads.
                let (done, issued) = tokio::sync::oneshot::channel();
                std::thread::Builder::new()
                    .spawn(move || done.send(from_docker(&host)))
                    .map_err(|error| error.to_string())?;
                issued.await.map_err(|error| error.to_string())?
            }
        }
    }
}

fn from_docker(host: &str) -> Issued {
    use CredentialRetrievalError::{ConfigNotFound, ConfigReadError, HelperFailure, NoCredentialConfigured};
    match docker_credential::get_credential(if host == DOCKER_HUB { "https://index.docker.io/v1/" } else { host }) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(Some(Login::with_password(&user, &password))),
        Ok(DockerCredential::IdentityToken(token)) => Ok(Some(Login::new(token, true))),
        Err(ConfigNotFound | ConfigReadError | NoCredentialConfigured) => Ok(None),
        // What it printed may be a secret.
        Err(HelperFailure { helper, .. }) => Err(format!("{helper} gave no login")),
        Err(other) => Err(format!("the Docker configuration gave no login: {other}")),
    }
}
