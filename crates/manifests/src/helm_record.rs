//! Reads the record that Helm stores of a release. It holds the release's values and Secrets, so only names leave here.

use std::io::{BufReader, Read};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use foregate_model::ObjectRef;
use foregate_model::kinds::upgrade::Upgrade;
use serde::Deserialize;
use serde_json::Value;

use crate::{split, yaml};

/// A record is at most a megabyte, but can be made to unpack to far more.
const UNPACKED_LIMIT: u64 = 64 << 20;

#[derive(Deserialize)]
struct Release {
    #[serde(default)]
    manifest: String,
}

/// The objects in the manifest of a Secret or ConfigMap of Helm's. `None` if it cannot be read.
pub fn objects(record: &Value, is_secret: bool) -> Option<Vec<ObjectRef>> {
    read(record, is_secret, identity)
}

/// The same, with what `keep` takes of each object. It must keep no value that may be a secret.
pub fn read<T>(record: &Value, is_secret: bool, keep: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    let mut packed = BASE64_STANDARD.decode(record["data"]["release"].as_str()?).ok()?;
    // Helm encodes it, and the API server encodes a Secret once more.
    if is_secret {
        packed = BASE64_STANDARD.decode(packed).ok()?;
    }
    let json = BufReader::new(GzDecoder::new(packed.as_slice()).take(UNPACKED_LIMIT));
    let Release { manifest } = serde_json::from_reader(json).ok()?;
    let mut found = Vec::new();
    for range in split::documents(&manifest, 0) {
        let Some(document) = yaml::tree(&manifest, range).map(|root| root.to_json()) else { continue };
        let items = document["items"].as_array().into_iter().flatten();
        found.extend(items.chain([&document]).filter_map(&keep));
    }
    Some(found)
}

fn identity(object: &Value) -> Option<ObjectRef> {
    let name = object["metadata"]["name"].as_str()?;
    Some(Upgrade::id(object["apiVersion"].as_str()?, object["kind"].as_str()?, "", name))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use serde_json::json;

    use super::*;

    #[test]
    fn both_kinds_of_record_give_their_objects_and_a_broken_one_gives_nothing() {
        let manifest = "---\n# Source: a\n---\n{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}\n---\n\
            {apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]}\n";
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(json!({"manifest": manifest}).to_string().as_bytes()).unwrap();
        let encoded = BASE64_STANDARD.encode(packer.finish().unwrap());
        let record = |text: &str| json!({"data": {"release": text}});
        let expected = vec![Upgrade::id("batch/v1beta1", "CronJob", "", "a"), Upgrade::id("v1", "Secret", "", "b")];
        assert_eq!(objects(&record(&encoded), false), Some(expected.clone()));
        assert_eq!(objects(&record(&BASE64_STANDARD.encode(&encoded)), true), Some(expected));
        assert_eq!(objects(&record(&encoded[..24]), false), None);
    }
}
