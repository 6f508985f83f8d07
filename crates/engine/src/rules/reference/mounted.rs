//! The ConfigMaps and Secrets that a pod needs, and the check that both kinds share.

use foregate_cluster::Lookup;
use foregate_cluster::view::Reader;
use foregate_model::findings::repair::Repair;
use foregate_model::kinds::needs::{Need, Place, needs};
use foregate_model::kinds::workload::Workload;
use foregate_model::values::map::Keys;
use foregate_model::values::text::list;
use foregate_model::{Doubt, Finding, Kind};

use super::promises::broken_promise;
use crate::analysis::absence::{absent, has_similar_name, similar_name};
use crate::analysis::makers::{has_installer, is_awaited, is_new, is_promised, unless_made};
use crate::analysis::near_miss::COMPARISON;
use crate::analysis::pods::Pods;
use crate::analysis::rights::has_named_writer;
use crate::rules::Context;

/// How many of its keys are compared with one that is absent.
const COMPARED_KEYS: usize = 500;

/// The references that are not optional.
fn required(workload: &Workload, kind: Kind) -> impl Iterator<Item = Need<'_>> {
    needs(workload, kind).into_iter().filter(|need| !need.is_optional)
}

/// Reports each absent object of a kind, and each absent key. `keys` gives `None` where a controller fills them in.
pub fn check<T>(objects: Reader<T>, keys: fn(&T) -> Option<&Keys>, pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let view = context.view;
    let kind = objects.kind;
    let namespace = workload.namespace();
    let is_secret = kind == Kind::Secret;
    let mut reported = Vec::new();
    for Need { name, key, place, .. } in required(workload, kind) {
        let stored = match objects.get(namespace, name) {
            _ if context.is_full() => return,
            Lookup::Unknown => continue,
            known => known.found(),
        };
        let lacking = stored.and_then(|each| keys(each)).zip(key).filter(|(keys, key)| !keys.has(key));
        let fault = (name, lacking.map(|(_, key)| key));
        if stored.is_some() && lacking.is_none() || is_made_by_the_platform(kind, name) || reported.contains(&fault) {
            continue;
        }

        let is_coming = is_secret && is_promised(namespace, name, view);
        if is_coming && stored.is_none() {
            let broken = broken_promise(workload, name, key, view);
            let finding = |(why, fix)| {
                Finding::waits(place.fields(workload, true).0, format!("{}: {why}", place.symptom())).fix(fix)
            };
            context.report_all(
                broken.map(|each| finding(each).key(format!("{name}/{}", key.unwrap_or_default())).stops_pods()),
            );
            continue;
        }
        reported.push(fault);
        let (name_field, key_field) = place.fields(workload, is_secret);
        let finding = match lacking {
            Some((keys, key)) => {
                view.spend(keys.len().min(COMPARED_KEYS) * COMPARISON);
                let outcome = format!("{}: {kind} {name} has no key {key}", place.symptom());
                let finding = missing_key(Finding::waits(key_field, outcome), kind, name, key, keys).doubt(
                    Doubt::MayBeMade,
                    is_coming.then(|| "a controller fills this Secret, and may add the key".to_owned()),
                );
                // A repair is offered where a like key is there, which is then more likely meant.
                if finding.repair.is_none() && has_named_writer(kind.resource(), namespace, name, view) {
                    if is_new(&workload.metadata, view) {
                        continue;
                    }
                    finding.doubt(
                        Doubt::MayBeMade,
                        Some("a pod has the right to write it, and may add the key".to_owned()),
                    )
                } else if keys.is_empty() {
                    unless_made(finding, kind, namespace, name, view)
                } else {
                    finding
                }
            }
            None => {
                let finding = Finding::waits(name_field, format!("{}: {kind} {name} does not exist", place.symptom()));
                let finding = absent(finding, objects, namespace, name);
                let is_on_its_way = is_awaited(kind, namespace, name, &workload.metadata, view)
                    || is_new(&workload.metadata, view) && has_installer(kind, name, workload, view);
                if is_on_its_way && !has_similar_name(objects, namespace, name) {
                    continue;
                }
                unless_made(finding, kind, namespace, name, view)
            }
        };
        context.report(finding.stops_pods());
    }
}

/// Kubernetes and the meshes put these in every namespace.
fn is_made_by_the_platform(kind: Kind, name: &str) -> bool {
    kind == Kind::ConfigMap && matches!(name, "kube-root-ca.crt" | "istio-ca-root-cert" | "openshift-service-ca.crt")
}

fn missing_key(finding: Finding, kind: Kind, name: &str, key: &str, keys: &Keys) -> Finding {
    let has = if keys.is_empty() { "it has no keys".to_owned() } else { format!("its keys are {}", list(keys.keys())) };
    let finding = finding.note("no such key").key(format!("{name}/{key}")).evidence(has);
    match similar_name(key, keys.keys().take(COMPARED_KEYS)) {
        Some(similar) => {
            let repair = Repair::suggest(finding.field.clone(), similar);
            finding.fix(format!("use the key {similar}, or add {key} to the {kind}")).repair(repair)
        }
        None => finding.fix(format!("add {key} to the {kind}, or mark the reference `optional: true`")),
    }
}

/// Reports each variable whose key is in a ConfigMap's `binaryData`, which only volumes read.
pub fn check_binary_keys(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let maps = context.view.config_maps();
    for Need { name, key, place, .. } in required(workload, Kind::ConfigMap) {
        let (Place::Variable(..), Some(key)) = (place, key) else { continue };
        if maps.get(workload.namespace(), name).found().is_some_and(|map| map.binary_data.has(key)) {
            let outcome = format!("{}: ConfigMap {name} has the key {key} only in binaryData", place.symptom());
            context.report(
                Finding::waits(place.fields(workload, false).1, outcome)
                    .key(format!("{name}/{key}"))
                    .evidence("a variable is read only from data; a value that is not UTF-8 is put in binaryData")
                    .fix(format!("put {key} under data, as UTF-8, or mount it as a file"))
                    .stops_pods(),
            );
        }
    }
}
