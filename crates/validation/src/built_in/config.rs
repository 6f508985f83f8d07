//! ConfigMaps and Secrets.

use serde_json::Value;

use crate::field::Field;
use crate::formats::{DATA_KEY, from_base64};
use crate::metadata::total_size;

const SIZE_LIMIT: usize = 1 << 20;

/// `plain` holds texts, and `encoded` holds base64.
fn data(plain: Field, encoded: Field) {
    let size = |map: Field| map.keys_are(DATA_KEY).known().map_or(0, |_| total_size(map, false));
    let plain_size = size(plain);
    let encoded_size = size(encoded) / 4 * 3;
    // Padding and line ends make the second figure a little too high.
    if plain_size + encoded_size / 100 * 97 > SIZE_LIMIT {
        (if plain_size > encoded_size { plain } else { encoded }).refuse("may hold at most 1 MiB");
    }
}

pub fn config_map(map: Field) {
    data(map.get("data"), map.get("binaryData"));
    for (key, entry) in map.get("binaryData").entries() {
        if map.get("data").get(key).is_set() {
            entry.refuse("has a key that data has too");
        }
    }
}

pub fn secret(secret: Field) {
    let encoded = secret.get("data");
    let plain = secret.get("stringData");
    data(plain, encoded);
    let has = |key: &str| encoded.has_key(key) || plain.has_key(key);
    let kind = secret.get("type").text();
    let needed: &[&str] = match kind {
        "kubernetes.io/tls" => &["tls.crt", "tls.key"],
        "kubernetes.io/ssh-auth" => &["ssh-privatekey"],
        "kubernetes.io/dockercfg" => &[".dockercfg"],
        "kubernetes.io/dockerconfigjson" => &[".dockerconfigjson"],
        "kubernetes.io/basic-auth" if !has("password") => &["username"],
        _ => &[],
    };
    for key in needed.iter().filter(|key| !has(key)) {
        encoded.get(key).refuse_as_absent(format!("is required in a Secret of type {kind}"));
    }
    for key in needed.iter().filter(|key| key.starts_with(".docker")) {
        let (entry, bytes) = match plain.get(key) {
            entry if entry.is_set() => (entry, entry.text().into()),
            _ => (encoded.get(key), from_base64(encoded.get(key).text()).unwrap_or_default()),
        };
        if entry.is_set() && !is_json_object(&bytes) {
            entry.refuse("must hold a JSON object");
        }
    }
    if kind == "kubernetes.io/service-account-token" {
        let account = secret.get("metadata").get("annotations").get("kubernetes.io/service-account.name");
        account.required_when(" in a Secret of this type");
    }
}

fn is_json_object(bytes: &[u8]) -> bool {
    let value = serde_json::from_str::<Value>(&String::from_utf8_lossy(bytes));
    value.is_ok_and(|value| value.is_object() || value.is_null())
}
