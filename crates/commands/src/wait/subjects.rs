//! What `wait` waits for: objects by name, those in files, or those of a Helm release.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use foregate_clients::live::{Api, pages};
use foregate_engine::config::Config;
use foregate_engine::wait::{Awaited, has_something_to_wait_for};
use foregate_manifests::helm_record;
use foregate_model::kinds::custom_resource::CustomResource;
use foregate_model::kinds::kind::group_of;
use foregate_model::values::text::or_default;
use foregate_model::{KindTable, Object};
use kube::api::ListParams;
use serde_json::Value;

use crate::finder::RootFinder;
use crate::{ClusterSource, GlobalOptions, InputOptions, input, names};

pub enum Subjects {
    /// As kubectl takes them: `KIND/NAME...`, or `KIND NAME...`.
    Named(Vec<String>),
    Files(Vec<PathBuf>),
    Release(String),
}

#[derive(Default)]
pub struct Deployed {
    pub awaited: Vec<Awaited>,
    /// Their operators may make what the pods are waiting for.
    pub custom_resources: Vec<CustomResource>,
}

pub fn by_name(words: &[String], namespace: &str, kinds: &KindTable) -> Result<Vec<Awaited>> {
    let mut pairs = Vec::new();
    match words {
        [kind, names @ ..] if !kind.contains('/') && !names.is_empty() => {
            pairs.extend(names.iter().map(|name| (kind.as_str(), name.as_str())))
        }
        _ => {
            for word in words {
                let pair = word.split_once('/').filter(|(_, name)| !name.is_empty());
                pairs.push(pair.with_context(|| format!("{word} names no object; write it like deploy/api"))?);
            }
        }
    }
    let awaited = |(kind, name)| {
        let id = names::object_called(kind, name, namespace, kinds)?;
        Ok(Awaited { id, is_needed: true, may_be_gone: false })
    };
    pairs.into_iter().map(awaited).collect()
}

/// The files are read and rendered as `check` does it. Unless all of them can be, success would mean nothing.
pub fn in_files(paths: &[PathBuf], namespace: &str, global: &GlobalOptions, config: &Config) -> Result<Deployed> {
    let options = InputOptions {
        paths: paths.to_vec(),
        source: ClusterSource { cluster: Vec::new(), kubeconfig: None, is_offline: false },
        live: false,
        namespace: Some(namespace.to_owned()),
        release: None,
        exclude: Vec::new(),
        schemas: Vec::new(),
        kubernetes_version: None,
    };
    let finder = RootFinder::new(&options, global, config)?;
    let found = finder.discover();
    let inputs = input::read(found.roots, &finder.checkout, &finder);
    input::expect_objects(&inputs, &found.unchecked)?;
    let mut all = Deployed::default();
    for input in inputs.iter().filter(|input| !input.is_trial()) {
        if let Some(problem) = input.problems.iter().chain(&input.unknown).next() {
            bail!("{problem}");
        }
        ensure!(input.is_whole(), "{} cannot be rendered; `foregate render` says why", input.root.name);
        all.custom_resources.extend(input.change.custom_resources.iter().cloned());
        for object in input.change.objects() {
            let is_generated = object.meta().name == object.meta().generate_name;
            if is_generated && has_something_to_wait_for(object.kind()) {
                global.feedback.warn(&format!("{} has only a generateName, so it is not waited for", object.id()));
            } else {
                all.awaited.extend(awaited(object));
            }
        }
    }
    for unchecked in found.unchecked.iter().chain(inputs.iter().flat_map(|input| &input.root.unchecked)) {
        global.feedback.warn(&format!("not waited for: {unchecked}"));
    }
    Ok(all)
}

/// The objects of the release's newest revision, whatever its state: an upgrade may still be under way.
pub async fn of_release(name: &str, namespace: &str, api: &Api, kinds: &KindTable) -> Result<Deployed> {
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c));
    ensure!(is_name && !name.is_empty(), "{name} cannot be the name of a Helm release");
    let keep = |object: &Value| {
        let [group, kind] = [group_of(object["apiVersion"].as_str()?), object["kind"].as_str()?];
        let own = or_default(object["metadata"]["namespace"].as_str().unwrap_or_default(), namespace);
        match kinds.in_group(group, kind) {
            Some(known) => Some((awaited(&Object::from_value(known, object.clone(), own).ok()?), None)),
            None => Some((None, Some(CustomResource::new(own, group, kind, object["metadata"]["name"].as_str()?)))),
        }
    };
    let mut newest: Option<(u64, Option<Vec<_>>)> = None;
    let mut refusal = String::new();
    for resource in ["secrets", "configmaps"] {
        let mut compare = |record: Value| {
            let revision =
                record["metadata"]["labels"]["version"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0);
            if newest.as_ref().is_none_or(|(known, _)| *known < revision) {
                newest = Some((revision, helm_record::read(&record, resource == "secrets", keep)));
            }
        };
        let params =
            ListParams::default().labels(&format!("owner=helm,name={name},status notin (superseded,uninstalled)"));
        if let Err(why) =
            pages::list(api, &pages::collection("/api/v1", namespace, resource), params, &mut compare).await
        {
            refusal = format!(" that can be read; Helm keeps them in {resource}, and those are {why}");
        }
        if newest.is_some() {
            break;
        }
    }
    let (_, objects) = newest.with_context(|| format!("namespace {namespace} has no Helm release {name}{refusal}"))?;
    let mut all = Deployed::default();
    for (awaited, custom_resource) in
        objects.with_context(|| format!("Helm's record of the release {name} cannot be decoded"))?
    {
        all.awaited.extend(awaited);
        all.custom_resources.extend(custom_resource);
    }
    Ok(all)
}

fn awaited(object: &Object) -> Option<Awaited> {
    let meta = object.meta();
    // `helm test` runs these, and no deployment does.
    let is_test = meta.annotation("helm.sh/hook").is_some_and(|hooks| hooks.contains("test"));
    if !has_something_to_wait_for(object.kind()) || is_test {
        return None;
    }
    let is_removed_at_its_end = object.as_workload().is_some_and(|job| job.spec.ttl_seconds_after_finished.is_some());
    Some(Awaited { id: object.id(), is_needed: false, may_be_gone: meta.is_hook() || is_removed_at_its_end })
}
