//! An image's index, manifest and configuration, and what is kept of them.

use std::collections::{BTreeMap, BTreeSet};

use foregate_model::kinds::container::start::Opening;
use foregate_model::kinds::container::{Arguments, EnvVar};
use foregate_model::kinds::image::facts::{Build, Config, Platform};
use foregate_model::kinds::object::drop_nulls;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

/// How many builds, ports and variables are kept, and how many characters of a name.
const KEPT: usize = 64;
const IMAGE_CONFIGS: [&str; 3] = [
    "application/vnd.oci.image.config.v1+json",
    "application/vnd.docker.container.image.v1+json",
    "application/octet-stream",
];

/// A manifest, or an index of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Manifest {
    manifests: Vec<Descriptor>,
    config: Descriptor,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Descriptor {
    media_type: String,
    digest: String,
    platform: Platform,
    annotations: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Configuration {
    os: String,
    architecture: String,
    config: Settings,
    history: Vec<Step>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Settings {
    #[serde(alias = "user")]
    user: String,
    #[serde(alias = "entrypoint")]
    entrypoint: Vec<String>,
    #[serde(alias = "cmd")]
    cmd: Vec<String>,
    env: Vec<String>,
    exposed_ports: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Step {
    created_by: String,
    empty_layer: bool,
}

/// Go writes an empty list as null.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    let mut value = serde_json::from_slice(json).ok()?;
    drop_nulls(&mut value);
    serde_json::from_value(value).ok()
}

impl Manifest {
    /// The builds of an index, each with its digest. Attestations are none.
    pub fn builds(&self) -> Option<Vec<(Platform, &str)>> {
        let is_build = |each: &&Descriptor| {
            each.platform.os != "unknown" && !each.annotations.contains_key("vnd.docker.reference.type")
        };
        let builds = self.manifests.iter().filter(is_build);
        let builds: Vec<_> =
            builds.map(|each| (platform(&each.platform.os, &each.platform.architecture), &*each.digest)).collect();
        Some(builds).filter(|builds| (1..=KEPT).contains(&builds.len()))
    }

    /// `None` for an index, and for what is no image, such as a chart.
    pub fn config_digest(&self) -> Option<&str> {
        if !IMAGE_CONFIGS.contains(&&*self.config.media_type) {
            return None;
        }
        Some(&self.config.digest)
    }
}

impl Configuration {
    pub fn into_build(self) -> Build {
        let Settings { user, mut entrypoint, cmd, env, exposed_ports } = self.config;
        // That is how a Dockerfile clears its base's entry point.
        if entrypoint == [""] {
            entrypoint.clear();
        }
        let variable = |text: &String| {
            let (name, value) = text.split_once('=')?;
            EnvVar::deserialize(json!({"name": name, "value": value})).ok()
        };
        let variables: Vec<EnvVar> = env.iter().filter_map(variable).collect();
        let words = Arguments::from([entrypoint.as_slice(), &cmd].concat());
        let tcp = exposed_ports.keys().filter_map(|port| port.trim_end_matches("/tcp").parse().ok());
        let last_expose = self.history.iter().rposition(|step| step.created_by.contains("EXPOSE "));
        let config = Config {
            user: cut(user.split(':').next().unwrap_or_default()),
            entrypoint: Opening::of(&entrypoint, &[]),
            command: Opening::of(&entrypoint, &cmd),
            exposed: distinct(tcp),
            may_inherit_ports: last_expose.is_some_and(|at| self.history.iter().skip(at).any(|step| !step.empty_layer)),
            listens: distinct(words.ports().chain(variables.iter().filter_map(|each| each.clues().listen_port))),
            mentions: distinct(words.mentions().chain(variables.iter().flat_map(|each| each.clues().mentions.clone()))),
            variables: distinct(variables.iter().map(|each| cut(&each.name))),
        };
        Build { platform: platform(&self.os, &self.architecture), config: Some(config) }
    }
}

fn platform(os: &str, architecture: &str) -> Platform {
    Platform::new(&cut(os), &cut(architecture))
}

fn cut(text: &str) -> String {
    text.chars().take(KEPT).collect()
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().take(KEPT).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    fn config(document: Value) -> Config {
        parse::<Configuration>(document.to_string().as_bytes()).unwrap().into_build().config.unwrap()
    }

    #[test]
    fn no_word_and_no_value_is_kept() {
        let kept = config(json!({"config": {
            "User": "app:staff", "Entrypoint": [""], "Cmd": ["serve", "--password=hunter2", "--port", "81"], "Volumes": null,
            "Env": ["PORT=82", "TOKEN=hunter2"], "ExposedPorts": {"80/tcp": {}, "53/udp": {}},
        }}));
        assert!(!format!("{kept:?}").contains("hunter2"));
        assert_eq!((&*kept.user, kept.entrypoint, kept.command), ("app", None, Some(Opening::Program)));
        assert_eq!((kept.exposed, kept.listens), (vec![80], vec![81, 82]));
        assert_eq!(kept.variables, ["PORT", "TOKEN"]);
        assert_eq!(config(json!({"config": {"Cmd": null, "Entrypoint": null}})).command, None);
    }

    #[test]
    fn a_layer_after_the_last_expose_may_have_moved_the_port() {
        let (expose, copy) =
            (json!({"created_by": "EXPOSE map[80/tcp:{}]", "empty_layer": true}), json!({"created_by": "COPY"}));
        assert!(config(json!({"history": [expose, copy]})).may_inherit_ports);
        assert!(!config(json!({"history": [expose, copy, expose]})).may_inherit_ports);
    }

    #[test]
    fn attestations_are_no_builds() {
        let index = json!({"manifests": [
            {"digest": "a", "platform": {"os": "linux", "architecture": "aarch64", "variant": "v8"}},
            {"digest": "b", "platform": {"os": "unknown", "architecture": "unknown"}},
            {"digest": "c", "annotations": {"vnd.docker.reference.type": "attestation-manifest"}},
        ]});
        let index: Manifest = parse(index.to_string().as_bytes()).unwrap();
        assert_eq!(index.builds().unwrap(), [(Platform::new("linux", "arm64"), "a")]);
    }
}
