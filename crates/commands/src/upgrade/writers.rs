//! Finds the objects that were last written in an API version that the upgrade removes.
//!
//! The API server converts an object to any version that is asked for. Only its metadata says which one was sent.

use std::collections::BTreeSet;

use foregate_clients::live::api::describe;
use foregate_clients::live::{Api, pages};
use foregate_model::kinds::upgrade::{Upgrade, Written};
use foregate_validation::built_in::BuiltIn;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResource};
use kube::api::ListParams;
use serde_json::Value;

use super::{PAGE_SIZE, ends_in, text};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// How the names begin of the field managers that are upgraded with the control plane. EKS applies its own
/// FlowSchemas as `eks-internal`.
const CONTROL_PLANE: [&str; 5] =
    ["api-priority-and-fairness-", "eks-internal", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

/// With `knows_releases`, what Helm wrote is left to its releases, which say more.
pub async fn read(api: &Api, namespace: &str, knows_releases: bool, upgrade: &mut Upgrade) {
    let resources = match affected_resources(api, upgrade).await {
        Ok(resources) => resources,
        Err(error) => return upgrade.unread.push(format!("the served APIs could not be read: {}", describe(&error))),
    };
    for (api_version, resource) in resources {
        let mut keep = |object: Value| {
            let metadata = &object["metadata"];
            if let Some(written) = last_written(metadata, &resource.kind, knows_releases, upgrade) {
                let [namespace, name] = ["namespace", "name"].map(|key| text(&metadata[key]));
                upgrade.written.insert(Upgrade::id(&written.api_version, &resource.kind, namespace, name), written);
            }
        };
        let within = if resource.namespaced { namespace } else { "" };
        let path = pages::collection(&format!("/apis/{api_version}"), within, &resource.name);
        if let Err(why) = pages::metadata(api, &path, ListParams::default().limit(PAGE_SIZE), &mut keep).await {
            upgrade.unread.push(format!("who writes {} could not be read: {why}", resource.name));
        }
    }
}

/// Each resource that is served in a version that goes, with the version to list it in.
async fn affected_resources(api: &Api, upgrade: &Upgrade) -> Result<Vec<(String, APIResource)>, kube::Error> {
    let mut affected = Vec::new();
    for group in api.client.list_api_groups().await?.groups.iter().filter(|group| may_lose_a_version(group)) {
        let mut served = Vec::new();
        for version in &group.versions {
            let resources = api.client.list_api_group_resources(&version.group_version).await?.resources;
            let listable = resources.into_iter().filter(|each| each.verbs.iter().any(|verb| verb == "list"));
            served.extend(listable.map(|resource| (version.group_version.clone(), resource)));
        }
        let ending = served.iter().filter(|(version, resource)| ends_in(upgrade, version, &resource.kind).is_some());
        let mut kinds: BTreeSet<String> = ending.map(|(_, resource)| resource.kind.clone()).collect();
        // The preferred version comes first. A list in the old one would count as a deprecated request.
        affected.extend(served.into_iter().filter(|(_, resource)| kinds.remove(&resource.kind)));
    }
    Ok(affected)
}

/// Other groups are not asked, since an aggregated one that is down would fail the search.
fn may_lose_a_version(group: &APIGroup) -> bool {
    BuiltIn::has_group(&group.name)
        && group.versions.iter().any(|each| each.version.contains("alpha") || each.version.contains("beta"))
}

fn last_written(metadata: &Value, kind: &str, knows_releases: bool, upgrade: &Upgrade) -> Option<Written> {
    let written = |api_version: &str, writer: &str, time: &str, is_applied: bool| {
        let removal = ends_in(upgrade, api_version, kind)?;
        let date = time.split_once('T').map(|(date, _)| date.to_owned());
        Some(Written { api_version: api_version.to_owned(), removal, writer: writer.to_owned(), date, is_applied })
    };
    let applied: Value = serde_json::from_str(text(&metadata["annotations"][LAST_APPLIED])).unwrap_or_default();
    if let Some(found) = written(text(&applied["apiVersion"]), "kubectl apply", "", true) {
        return Some(found);
    }
    let entries = metadata["managedFields"].as_array()?;
    let mut found = Vec::new();
    for entry in entries {
        let [api_version, manager, time] = ["apiVersion", "manager", "time"].map(|key| text(&entry[key]));
        // A writer that moves to the new version leaves its old entry behind.
        let has_moved_on = entries.iter().any(|other| {
            other["manager"] == manager && other["apiVersion"] != api_version && text(&other["time"]) >= time
        });
        let is_control_plane = CONTROL_PLANE.iter().any(|start| manager.starts_with(start));
        if !(has_moved_on || is_control_plane || knows_releases && manager == "helm") {
            found.extend(written(api_version, manager, time, entry["operation"] == "Apply"));
        }
    }
    found.into_iter().max_by_key(|each| each.is_applied)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const OLD: &str = "flowcontrol.apiserver.k8s.io/v1beta3";
    const NEW: &str = "flowcontrol.apiserver.k8s.io/v1";

    fn writer(entries: &[(&str, &str, u32)], knows_releases: bool, to: u32) -> Option<String> {
        let entry = |(manager, version, year): &(&str, &str, u32)| json!({"manager": manager, "apiVersion": version, "time": format!("{year}-01-01T00:00:00Z")});
        let metadata = json!({"managedFields": Vec::from_iter(entries.iter().map(entry))});
        let upgrade = Upgrade { from: 30, to, ..Upgrade::default() };
        last_written(&metadata, "FlowSchema", knows_releases, &upgrade).map(|written| written.writer)
    }

    #[test]
    fn only_a_writers_latest_version_counts() {
        assert_eq!(writer(&[("a", OLD, 2024), ("b", NEW, 2025)], true, 32).unwrap(), "a");
        assert_eq!(writer(&[("a", OLD, 2025), ("a", NEW, 2024)], true, 32).unwrap(), "a");
        assert_eq!(writer(&[("a", OLD, 2024), ("a", NEW, 2025)], true, 32), None);
        assert_eq!(writer(&[("a", OLD, 2024)], true, 31), None);
    }

    #[test]
    fn helm_is_named_only_if_its_releases_are_unread() {
        assert_eq!(writer(&[("helm", OLD, 2024)], false, 32).unwrap(), "helm");
        assert_eq!(writer(&[("helm", OLD, 2024)], true, 32), None);
    }

    #[test]
    fn the_control_planes_own_writes_do_not_count() {
        assert_eq!(writer(&[("api-priority-and-fairness-config-producer-v1", OLD, 2024)], false, 32), None);
        assert_eq!(writer(&[("eks-internal", OLD, 2024)], false, 32), None);
    }
}
