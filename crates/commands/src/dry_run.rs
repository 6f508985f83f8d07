//! `check --dry-run`: gives each object the API server's refusals, but for those that its siblings would cure.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foregate_clients::live;
use foregate_clients::live::dry_run::{Answer, CONCURRENT_REQUESTS, DryRun, Outcome};
use foregate_clients::live::{Api, refusals};
use foregate_engine::Engine;
use foregate_model::kinds::kind::{KindSource, group_of};
use foregate_model::kinds::manifest::Refusal;
use foregate_model::values::placeholder;
use foregate_model::values::placeholder::Place;
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Kind, Meta};
use futures::StreamExt;
use serde::Deserialize;
use serde_json::Value;

use crate::finder::RootFinder;
use crate::input::{Document, Input};
use crate::{GlobalOptions, pod_dry_runs};

pub fn send(inputs: &mut [Input], finder: &RootFinder, global: &GlobalOptions, engine: &Engine) -> Result<()> {
    let positions: BTreeSet<Option<usize>> = inputs.iter().map(|input| input.root.cluster).collect();
    live::block_on(async {
        for position in positions {
            let own = position.and_then(|at| engine.config.clusters.get(at));
            let context = own.map_or(&global.context, |own| &own.context).clone();
            let inputs = inputs.iter_mut().filter(|input| input.root.cluster == position);
            if own.is_some() && context.is_none() {
                for input in inputs {
                    input.notes.push(format!("{} had no dry run, since its cluster has no context", input.root.name));
                }
                continue;
            }
            let api = finder.args.source.connect(&GlobalOptions { context, ..global.clone() }).await?;
            for input in inputs {
                send_root(&api, engine, input).await;
            }
        }
        Ok(())
    })
}

async fn send_root(api: &Api, engine: &Engine, input: &mut Input) {
    let documents = std::mem::take(&mut input.documents).into_iter().map(|each| (each.origin.value(), each));
    let objects: Vec<(Value, Document)> = documents.filter(|(object, _)| is_sent(object)).collect();
    let dry_run = DryRun::prepare(api, objects.iter().map(|(object, _)| object)).await;
    let send = async |(object, document): &(Value, Document)| {
        let is_recreated = Meta::deserialize(&object["metadata"]).is_ok_and(|meta| meta.is_recreated());
        dry_run.send(object, &document.namespace, is_recreated).await
    };
    let outcomes: Vec<Outcome> =
        futures::stream::iter(&objects).map(send).buffered(CONCURRENT_REQUESTS).collect().await;

    let siblings = Siblings::of(objects.iter().map(|(object, _)| object));
    let mut untried: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for ((object, document), Outcome { answer, namespace }) in objects.iter().zip(outcomes) {
        let api_version = text(object, "/apiVersion");
        let kind = text(object, "/kind");
        let mut found = match answer {
            _ if siblings.groups.contains(group_of(api_version)) => continue,
            Answer::Accepted(_) => continue,
            Answer::Untried(why) => {
                untried.entry(why).or_default().push(format!("{kind} {}", text(object, "/metadata/name")));
                continue;
            }
            Answer::NotServed => {
                vec![Refusal {
                    field: FieldPath::of("apiVersion"),
                    message: format!("it serves no {kind} in {api_version}"),
                }]
            }
            Answer::Refused(status)
                if siblings.would_cure(&status.message) || status.message.contains("foregate.dev\" denied") =>
            {
                continue;
            }
            Answer::Refused(status) => refusals::of(&status, object),
        };
        found.retain(|refusal| !rests_on_placeholder(refusal, object));
        if !found.is_empty() {
            attach(found, object, document, &namespace, input);
        }
    }
    input.notes.extend(untried.into_iter().map(|(why, names)| format!("{} had no dry run: {why}", list(names))));
    pod_dry_runs::send(api, &dry_run, &objects, engine, input).await;
}

fn text<'a>(object: &'a Value, pointer: &str) -> &'a str {
    object.pointer(pointer).and_then(Value::as_str).unwrap_or_default()
}

/// What SOPS encrypted, and a tool's own configuration, never reach a cluster as they are.
fn is_sent(object: &Value) -> bool {
    let kind = Kind::find(text(object, "/apiVersion"), text(object, "/kind"));
    object.get("sops").is_none()
        && kind.is_none_or(|kind| kind.origin() != KindSource::Outside || kind == Kind::Endpoints)
}

/// A refusal of the whole object may be about any of its values.
fn rests_on_placeholder(refusal: &Refusal, object: &Value) -> bool {
    fn has_one(value: &Value) -> bool {
        match value {
            Value::String(text) => placeholder::first(text, Place::Container).is_some(),
            Value::Array(items) => items.iter().any(has_one),
            Value::Object(fields) => {
                fields.iter().any(|(key, inner)| !matches!(key.as_str(), "args" | "command") && has_one(inner))
            }
            _ => false,
        }
    }
    object.pointer(&foregate_model::values::field::pointer(refusal.field.steps())).is_some_and(has_one)
}

fn attach(found: Vec<Refusal>, object: &Value, document: &Document, namespace: &str, input: &mut Input) {
    let id = document.id.clone().unwrap_or_else(|| input.add_stand_in(object, namespace, &document.origin));
    if let Some(manifest) = input.manifest_of(&id) {
        manifest.refusals = found;
    }
}

/// What a release brings that the API server has yet to see.
struct Siblings<'a> {
    names: BTreeSet<&'a str>,
    /// Of its quotas and admission policies, whose stored versions it may be about to change.
    limiters: BTreeSet<&'a str>,
    /// Those of its CustomResourceDefinitions.
    groups: BTreeSet<&'a str>,
}

impl<'a> Siblings<'a> {
    fn of(objects: impl Iterator<Item = &'a Value> + Clone) -> Self {
        let of_kinds = |kinds: &[&str], pointer| {
            let chosen = objects.clone().filter(|each| kinds.is_empty() || kinds.contains(&text(each, "/kind")));
            chosen.map(|each| text(each, pointer)).filter(|name| !name.is_empty()).collect()
        };
        Self {
            names: of_kinds(&[], "/metadata/name"),
            limiters: of_kinds(
                &["ResourceQuota", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"],
                "/metadata/name",
            ),
            groups: of_kinds(&["CustomResourceDefinition", "APIService"], "/spec/group"),
        }
    }

    fn would_cure(&self, message: &str) -> bool {
        // It begins with the name of the object itself.
        let why = message.split_once(" is forbidden: ").map_or(message, |(_, why)| why);
        let words = || {
            why.split(|c: char| !c.is_alphanumeric() && !"-.:".contains(c))
                .map(|word| word.trim_end_matches([':', '.']))
        };
        let is_absence = ["not found", "was found", "does not exist"].iter().any(|part| why.contains(part));
        let is_limit = ["quota", "ValidatingAdmissionPolicy"].iter().any(|part| why.contains(part));
        // Every new namespace gets its default ServiceAccount a moment later.
        is_absence && words().any(|word| self.names.contains(word) || word == "default")
            || is_limit && words().any(|word| self.limiters.contains(word))
    }
}
