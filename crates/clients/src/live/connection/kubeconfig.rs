//! Reads and merges kubeconfig files. Only the entries that are used need be sound.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use foregate_model::kinds::object::drop_nulls;
use kube::config::{AuthInfo, Cluster};
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

const PATHS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/// Each document with its file. The first that has a name, or a current context, wins.
pub struct Kubeconfig(Vec<(PathBuf, Value)>);

impl Kubeconfig {
    pub fn read(path: &Path) -> Result<Self> {
        let documents = documents(path).with_context(|| format!("cannot read kubeconfig {}", path.display()))?;
        Ok(Self(documents.into_iter().map(|document| (path.to_owned(), document)).collect()))
    }

    /// Those of the files in `KUBECONFIG`, or else `~/.kube/config`, that exist.
    pub fn from_environment() -> Result<Self> {
        let listed = std::env::var_os("KUBECONFIG").unwrap_or_default();
        let mut paths: Vec<_> = std::env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()).collect();
        if paths.is_empty() {
            paths.extend(std::env::home_dir().map(|home| home.join(".kube/config")));
        }
        let mut merged = Vec::new();
        for path in paths {
            match Self::read(&path) {
                Err(error) if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::NotFound) => {}
                read => merged.extend(read?.0),
            }
        }
        Ok(Self(merged))
    }

    pub fn current_context(&self) -> Option<&str> {
        self.0.iter().filter_map(|(_, document)| document["current-context"].as_str()).find(|name| !name.is_empty())
    }

    /// A context's own fields, its cluster and its user. One whose user is missing is anonymous.
    pub fn context(&self, name: &str) -> Result<(Value, Cluster, AuthInfo)> {
        let context: Value =
            self.entry("context", name)?.with_context(|| format!("the kubeconfig has no context {name}"))?;
        let [cluster, user] = ["cluster", "user"].map(|key| context[key].as_str().unwrap_or_default());
        let cluster = self
            .entry("cluster", cluster)?
            .with_context(|| format!("the kubeconfig has no cluster `{cluster}`, which context {name} names"))?;
        let user = self.entry("user", user)?.unwrap_or_default();
        Ok((context, cluster, user))
    }

    fn entry<T: DeserializeOwned>(&self, kind: &str, name: &str) -> Result<Option<T>> {
        let found = self.0.iter().find_map(|(path, document)| {
            let entries = document[format!("{kind}s")].as_array()?;
            Some((path, entries.iter().find(|entry| entry["name"].as_str().unwrap_or_default() == name)?))
        });
        let Some((path, entry)) = found else { return Ok(None) };
        let entry = tidied(&entry[kind], path.parent().unwrap_or(Path::new("")));
        // The error's own words would quote the value.
        serde_path_to_error::deserialize(entry)
            .map(Some)
            .map_err(|error| anyhow!("kubeconfig {}: {kind} {name} has a malformed `{}`", path.display(), error.path()))
    }
}

fn documents(path: &Path) -> Result<Vec<Value>> {
    let bytes = std::fs::read(path)?;
    // This follows a byte order mark.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    // A snippet would show the lines around an error, which may hold a key.
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::LastWins, with_snippet: false };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| anyhow!("{error}"))?;
    ensure!(documents.iter().all(|each| each.is_object() || each.is_null()), "it is not a YAML mapping");
    Ok(documents)
}

/// To Go an empty field is an absent one. Paths start at the file that gives them.
fn tidied(entry: &Value, folder: &Path) -> Value {
    let mut entry = Value::Object(entry.as_object().cloned().unwrap_or_default());
    drop_nulls(&mut entry);
    for pointer in ["", "/exec"] {
        if let Some(Value::Object(fields)) = entry.pointer_mut(pointer) {
            fields.retain(|_, value| value != "");
        }
    }
    if let Some(Value::Array(extensions)) = entry.get_mut("extensions") {
        extensions.retain(|each| each["name"].is_string() && !each["extension"].is_null());
    }
    let resolve = |path: &mut String| *path = folder.join(&*path).display().to_string();
    for (key, value) in entry.as_object_mut().into_iter().flatten() {
        match value {
            Value::String(path) if PATHS.contains(&key.as_str()) => resolve(path),
            Value::String(data) if key.ends_with("-data") => data.retain(|each| !each.is_ascii_whitespace()),
            _ => {}
        }
    }
    // A bare command is looked for in PATH.
    if let Some(Value::String(command)) = entry.pointer_mut("/exec/command")
        && command.contains('/')
    {
        resolve(command);
    }
    entry
}

/// What the field `NAME-data` holds, or else the file that `NAME` names.
pub fn contents(name: &str, data: Option<&str>, path: Option<&str>) -> Result<Option<Vec<u8>>> {
    let decode = |data| base64::prelude::BASE64_STANDARD.decode(data).map_err(|_| anyhow!("{name}-data is not base64"));
    let read = |path| std::fs::read(path).with_context(|| format!("cannot read {name} {path}"));
    data.map(decode).or_else(|| path.map(read)).transpose()
}
