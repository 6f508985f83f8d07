//! The logins in pull Secrets, and which of them the kubelet would try for an image.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Deserialize;
use serde_json::Value;

use super::login::Login;
use crate::model::image::Reference;
use crate::model::image::reference::DOCKER_HUB;
use crate::model::image::registry::host_matches;

/// How many logins are tried for one image.
const TRIED: usize = 4;

/// Each login with its host and the start of the paths that it is for.
#[derive(Default)]
pub struct PullSecret(Vec<(String, String, Login)>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    username: String,
    password: String,
    auth: String,
}

impl PullSecret {
    /// A Secret of another type has no logins. `None` if its text cannot be read.
    pub fn read(secret: &Value) -> Option<Self> {
        let (key, within) = match secret.get("type").and_then(Value::as_str) {
            Some("kubernetes.io/dockerconfigjson") => (".dockerconfigjson", "/auths"),
            Some("kubernetes.io/dockercfg") => (".dockercfg", ""),
            _ => return Some(Self::default()),
        };
        let written = |field: &str| secret.get(field)?.get(key)?.as_str();
        let text = written("stringData").map(str::to_owned).or_else(|| decoded(written("data")?))?;
        let entries =
            BTreeMap::<String, Entry>::deserialize(serde_json::from_str::<Value>(&text).ok()?.pointer(within)?);
        let read = |(place, entry): (String, Entry)| {
            let pair = if entry.auth.is_empty() {
                format!("{}:{}", entry.username, entry.password)
            } else {
                decoded(&entry.auth)?
            };
            let (user, password) = pair.split_once(':')?;
            let place = place.trim_start_matches("https://").trim_start_matches("http://");
            let (host, path) = place.split_once('/').unwrap_or((place, ""));
            let path = path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path);
            Some((host.to_owned(), path.to_owned(), Login::with_password(user, password)))
        };
        entries.ok()?.into_iter().map(read).collect::<Option<_>>().map(Self)
    }
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(STANDARD_NO_PAD.decode(base64.replace(['\r', '\n', '='], "")).ok()?).ok()
}

/// What a pod's pull Secrets have for one image.
#[derive(Clone)]
pub struct Keyring {
    pub logins: Vec<Login>,
    /// No Secret was unreadable, and no login is left out.
    pub is_whole: bool,
}

impl Keyring {
    pub fn of(secrets: &[Option<Arc<PullSecret>>], image: &Reference) -> Self {
        let matching = |registry: &str| -> Vec<Login> {
            let all = secrets.iter().flatten().flat_map(|secret| &secret.0);
            let own = all.filter(|(host, path, _)| host_matches(host, registry) && image.repository.starts_with(path));
            own.map(|(.., login)| login.clone()).collect()
        };
        let mut logins = matching(&image.registry);
        if logins.is_empty() && image.registry == DOCKER_HUB {
            logins = matching("index.docker.io");
        }
        let is_whole = secrets.iter().all(Option::is_some) && logins.len() <= TRIED;
        logins.truncate(TRIED);
        Self { logins, is_whole }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn secret(place: &str) -> Value {
        let config = json!({"auths": {place: {"auth": "YTpiOmM"}}}).to_string();
        json!({"type": "kubernetes.io/dockerconfigjson", "data": {".dockerconfigjson": STANDARD_NO_PAD.encode(config)}})
    }

    fn logins(secret: &Value, image: &str) -> Vec<String> {
        let keyring = Keyring::of(&[PullSecret::read(secret).map(Arc::new)], &Reference::parse(image).unwrap());
        assert!(keyring.is_whole);
        keyring.logins.iter().map(|login| decoded(login.secret()).unwrap()).collect()
    }

    #[test]
    fn a_login_is_for_its_host_and_path_alone() {
        for (place, own, other) in [
            ("r.test", "r.test/web", "r.test:5000/web"),
            ("https://r.test/v2/", "r.test/web", "r.test.other/web"),
            ("*.r.test/team", "eu.r.test/team/web", "eu.r.test/other/web"),
            ("https://index.docker.io/v1/", "team/web", "r.test/web"),
        ] {
            assert_eq!(logins(&secret(place), own), ["a:b:c"], "{place}");
            assert_eq!(logins(&secret(place), other), [""; 0], "{place}");
        }
    }

    #[test]
    fn both_types_are_read_and_no_other() {
        let config = json!({"r.test": {"username": "a", "password": "b"}}).to_string();
        let of_type = |name: &str| json!({"type": name, "stringData": {".dockercfg": config}});
        assert_eq!(logins(&of_type("kubernetes.io/dockercfg"), "r.test/web"), ["a:b"]);
        assert_eq!(logins(&of_type("Opaque"), "r.test/web"), [""; 0]);
        assert!(PullSecret::read(&of_type("kubernetes.io/dockerconfigjson")).is_none());
    }
}
