//! The logins in pull Secrets, and which of them the kubelet would try for an image.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use foregate_model::kinds::image::Reference;
use foregate_model::kinds::image::reference::DOCKER_HUB;
use foregate_model::kinds::image::registry::host_matches;
use serde::Deserialize;
use serde_json::Value;

use super::login::Login;

/// How many logins are tried for one image.
const TRIED: usize = 4;

/// The entries of one Secret.
#[derive(Default)]
pub struct PullSecret(Vec<Entry>);

struct Entry {
    host: String,
    /// The start of the paths that it is for.
    path: String,
    /// `None` for an empty entry, with which the kubelet pulls without a login.
    login: Option<Login>,
}

impl PullSecret {
    /// A Secret of another type has no logins. `None` if its text cannot be read.
    pub fn read(secret: &Value) -> Option<Self> {
        let (key, has_auths) = match secret.get("type").and_then(Value::as_str) {
            Some("kubernetes.io/dockerconfigjson") => (".dockerconfigjson", true),
            Some("kubernetes.io/dockercfg") => (".dockercfg", false),
            _ => return Some(Self::default()),
        };
        let written = |field: &str| secret.get(field)?.get(key)?.as_str();
        let text = written("stringData").map(str::to_owned).or_else(|| decoded(written("data")?))?;
        let config: Value = serde_json::from_str(&text).ok()?;
        let places = if has_auths { field(&config, "auths") } else { &config };
        if places.is_null() {
            return Some(Self::default());
        }
        let entries = places.as_object()?.iter().map(|(place, entry)| Entry::read(place, entry));
        entries.collect::<Option<_>>().map(Self)
    }
}

impl Entry {
    fn read(place: &str, entry: &Value) -> Option<Self> {
        let text = |name: &str| Option::<&str>::deserialize(field(entry, name)).ok().map(Option::unwrap_or_default);
        let pair = match text("auth")? {
            "" => format!("{}:{}", text("username")?, text("password")?),
            auth => decoded(auth)?,
        };
        let (user, password) = pair.split_once(':')?;
        let is_empty = user.is_empty() && password.is_empty();
        let place = place.trim_start_matches("https://").trim_start_matches("http://");
        let (host, path) = place.split_once('/').unwrap_or((place, ""));
        let path = path.strip_prefix("v1/").or(path.strip_prefix("v2/")).unwrap_or(path);
        let login = if is_empty { None } else { Some(Login::with_password(user, password)) };
        Some(Self { host: host.to_owned(), path: path.to_owned(), login })
    }
}

/// The kubelet reads this JSON with Go's library, for which `Username` is `username`.
fn field<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut fields = object.as_object().into_iter().flatten();
    fields.rfind(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(STANDARD_NO_PAD.decode(base64.replace(['\r', '\n', '='], "")).ok()?).ok()
}

/// What a pod's pull Secrets have for one image.
#[derive(Clone)]
pub struct Keyring {
    pub(crate) logins: Vec<Login>,
    /// The kubelet tries these logins and nothing else: no Secret was unreadable, and no entry is left out.
    pub is_whole: bool,
}

impl Keyring {
    pub fn of(secrets: &[Option<Arc<PullSecret>>], image: &Reference) -> Self {
        let matching = |registry: &str| -> Vec<&Entry> {
            let all = secrets.iter().flatten().flat_map(|secret| &secret.0);
            all.filter(|entry| host_matches(&entry.host, registry) && image.repository.starts_with(&entry.path))
                .collect()
        };
        let mut entries = matching(&image.registry);
        if entries.is_empty() && image.registry == DOCKER_HUB {
            entries = matching("index.docker.io");
        }
        let mut logins: Vec<Login> = entries.iter().filter_map(|entry| entry.login.clone()).collect();
        let is_whole = secrets.iter().all(Option::is_some) && logins.len() == entries.len() && logins.len() <= TRIED;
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

    #[test]
    fn the_keys_have_any_case() {
        let config = json!({"Auths": {"r.test": {"Username": "a", "Password": "b", "auth": null}}}).to_string();
        let secret = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": config}});
        assert_eq!(logins(&secret, "r.test/web"), ["a:b"]);
    }

    #[test]
    fn an_empty_entry_is_a_pull_without_a_login() {
        for empty in [json!({}), json!(null), json!({"username": "", "password": ""}), json!({"auth": "Og=="})] {
            let config = json!({"auths": {"r.test": empty, "*.test": {"auth": "YTpi"}}}).to_string();
            let secret = json!({"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": config}});
            let image = Reference::parse("r.test/web").unwrap();
            let keyring = Keyring::of(&[PullSecret::read(&secret).map(Arc::new)], &image);
            assert_eq!((keyring.logins.len(), keyring.is_whole), (1, false), "{empty}");
        }
    }
}
