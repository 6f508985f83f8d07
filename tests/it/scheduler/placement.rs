//! Does a pod get a `schedule/` finding exactly when kube-scheduler leaves it Pending?

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use super::generate::{Dice, NAMESPACES};
use super::{dump, findings};
use crate::support::control_plane::collection;
use crate::support::manifests::{cpu, pod, with};
use crate::support::setting;
use crate::support::{ControlPlane, eventually};

const PROBES_PER_CLUSTER: usize = 15;

fn path(object: &Value) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), rest)
}

fn in_zone(zone: &str) -> Value {
    json!([{"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}])
}

fn install_classes(plane: &ControlPlane) {
    let sandbox = json!({"handler": "runsc", "overhead": {"podFixed": {"cpu": "250m", "memory": "120Mi"}}, "scheduling": {"tolerations": [{"key": "spot", "operator": "Exists"}], "nodeSelector": {"generation": "5"}}});
    let topology = json!([{"matchLabelExpressions": [{"key": "topology.kubernetes.io/zone", "values": ["z1"]}]}]);
    let namespaces =
        NAMESPACES.map(|name| object("v1", "Namespace", name, json!({"metadata": {"labels": {"colour": name}}})));
    let others = [
        object("node.k8s.io/v1", "RuntimeClass", "sandbox", sandbox),
        object("scheduling.k8s.io/v1", "PriorityClass", "high", json!({"value": 100})),
        object("scheduling.k8s.io/v1", "PriorityClass", "polite", json!({"value": 100, "preemptionPolicy": "Never"})),
        object(
            "storage.k8s.io/v1",
            "StorageClass",
            "zonal",
            json!({"provisioner": "example.com/disk", "volumeBindingMode": "WaitForFirstConsumer", "allowedTopologies": topology}),
        ),
        object(
            "v1",
            "LimitRange",
            "defaults",
            json!({"metadata": {"namespace": "blue"}, "spec": {"limits": [{"type": "Container", "defaultRequest": {"cpu": "700m"}}]}}),
        ),
    ];
    namespaces.iter().chain(&others).for_each(|each| drop(plane.create(each).ok()));
}

/// In each namespace, a claim that is bound in a zone, an exclusive one, and one that waits for its pod.
fn install_claims(plane: &ControlPlane, dice: &mut Dice, round: usize) -> Vec<String> {
    let names = ["bound", "exclusive", "waiting"].map(|name| format!("{name}{round}"));
    for namespace in NAMESPACES {
        for (name, mode) in names.iter().zip(["ReadWriteOnce", "ReadWriteOncePod", "ReadWriteOnce"]) {
            let spec = json!({"accessModes": [mode], "resources": {"requests": {"storage": "1Gi"}}, "storageClassName": "zonal"});
            let mut claim = object(
                "v1",
                "PersistentVolumeClaim",
                name,
                json!({"metadata": {"namespace": namespace}, "spec": spec}),
            );
            if !name.starts_with("waiting") {
                let volume = format!("{namespace}-{name}");
                let affinity = dice.maybe(70, |dice| json!({"required": {"nodeSelectorTerms": [{"matchExpressions": in_zone(dice.pick(&["z1", "z2"]))}]}}));
                let spec = json!({"accessModes": [mode], "capacity": {"storage": "1Gi"}, "csi": {"driver": "example.com", "volumeHandle": volume}, "nodeAffinity": affinity, "claimRef": {"namespace": namespace, "name": name}});
                plane.create(&object("v1", "PersistentVolume", &volume, json!({"spec": spec}))).ok();
                claim = with(
                    claim,
                    json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}, "spec": {"volumeName": volume}}),
                );
            }
            plane.create(&claim).ok();
        }
    }
    names.into()
}

/// Replaces the nodes and their pods, and returns the nodes' names.
fn install_nodes(plane: &ControlPlane, dice: &mut Dice, round: usize, claims: &[String]) -> Vec<String> {
    for collection in ["namespaces/red/pods", "namespaces/blue/pods", "nodes"] {
        plane.call("DELETE", &format!("/api/v1/{collection}?gracePeriodSeconds=0"), &Value::Null).ok();
    }
    let nodes: Vec<String> = (0..dice.0.usize(2..=5)).map(|index| format!("r{round}n{index}")).collect();
    nodes.iter().for_each(|name| drop(plane.create(&dice.node(name)).ok()));
    for index in 0..dice.0.usize(3..=9) {
        let resident = dice.resident(&format!("resident{index}"), &nodes, claims);
        match (plane.create(&resident).status, dice.0.u8(..10)) {
            (201, 0) => drop(
                plane
                    .call("PATCH", &format!("{}/status", path(&resident)), &json!({"status": {"phase": "Succeeded"}}))
                    .ok(),
            ),
            // Without a kubelet it stays terminating.
            (201, 1) => drop(plane.call("DELETE", &path(&resident), &Value::Null).ok()),
            _ => {}
        }
    }
    // Node events arrive in order, so a scheduler that knows the last node knows them all.
    let sentinel = pod(
        "sentinel",
        cpu("999"),
        json!({"nodeSelector": {"kubernetes.io/hostname": nodes.last()}, "tolerations": [{"operator": "Exists"}]}),
    );
    eventually("the scheduler knows the nodes", || {
        verdict(plane, &sentinel).filter(|why| why.contains("Insufficient cpu"))
    });
    nodes
}

/// Why the scheduler leaves a pod Pending, or nothing if it finds it a node. `None` if the pod is invalid.
fn verdict(plane: &ControlPlane, pod: &Value) -> Option<String> {
    let created = plane.create(pod);
    if created.status != 201 {
        return None;
    }
    let claim = pod["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]
        .as_str()
        .filter(|name| name.starts_with("waiting"));
    let claim = claim.map(|name| {
        format!("/api/v1/namespaces/{}/persistentvolumeclaims/{name}", pod["metadata"]["namespace"].as_str().unwrap())
    });
    let why = eventually("the scheduler decides", || {
        let stored = plane.get(&path(pod));
        let condition = &stored["status"]["conditions"][0];
        // Nothing provisions a volume here, so the choice of a node for it is as far as the pod gets.
        let has_chosen = claim.as_ref().is_some_and(|claim| {
            plane.get(claim)["metadata"]["annotations"]["volume.kubernetes.io/selected-node"].is_string()
        });
        if stored["spec"]["nodeName"].is_string() || stored["status"]["nominatedNodeName"].is_string() || has_chosen {
            return Some(String::new());
        }
        (condition["reason"] == "Unschedulable").then(|| condition["message"].as_str().unwrap().to_owned())
    });
    plane.call("DELETE", &format!("{}?gracePeriodSeconds=0", path(pod)), &Value::Null).ok();
    Some(why)
}

#[test]
fn foregate_agrees_with_kube_scheduler() {
    let (wanted, seed) = (setting("FOREGATE_PODS", 300) as usize, setting("FOREGATE_SEED", 1));
    let mut dice = Dice(fastrand::Rng::with_seed(seed));
    let plane = ControlPlane::api_only(&[]).with_scheduler();
    install_classes(&plane);
    let core = ["nodes", "pods", "namespaces", "limitranges"].map(|name| format!("/api/v1/{name}"));
    let classes =
        ["node.k8s.io/v1/runtimeclasses", "scheduling.k8s.io/v1/priorityclasses", "storage.k8s.io/v1/storageclasses"]
            .map(|name| format!("/apis/{name}"));
    let storage = ["persistentvolumes", "persistentvolumeclaims"].map(|name| format!("/api/v1/{name}"));
    let (mut tally, mut disagreements) = (BTreeMap::<String, usize>::new(), Vec::new());

    for round in 0.. {
        if tally.values().sum::<usize>() >= wanted {
            break;
        }
        for name in &storage {
            let items = plane.get(name)["items"].take();
            for item in items.as_array().unwrap() {
                let stored = path(&with(
                    item.clone(),
                    json!({"apiVersion": "v1", "kind": if name.ends_with("claims") { "PersistentVolumeClaim" } else { "PersistentVolume" }}),
                ));
                plane.call("PATCH", &stored, &json!({"metadata": {"finalizers": null}}));
                plane.call("DELETE", &stored, &Value::Null);
            }
        }
        let claims = install_claims(&plane, &mut dice, round);
        let nodes = install_nodes(&plane, &mut dice, round, &claims[..2]);
        let cluster = dump(&plane, &[&core[..], &classes, &storage].concat());
        for index in 1..=PROBES_PER_CLUSTER {
            let mut probe = dice.probe(&format!("probe{index}"), &nodes, &claims[..2]);
            // Preemption and provisioning change the cluster, so only the last probe does either.
            if index == PROBES_PER_CLUSTER {
                let waiting = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claims[2]}}]});
                probe = with(
                    probe,
                    json!({"spec": if dice.chance(70) { json!({"priorityClassName": "high"}) } else { waiting }}),
                );
            }
            let Some(mut why) = verdict(&plane, &probe) else { continue };
            let found = findings(&probe, &cluster);
            let rule =
                found.iter().filter_map(|finding| finding["rule"].as_str()).find(|rule| rule.starts_with("schedule/"));
            let is_denied = found.iter().any(|finding| finding["action"] == "deny");
            let agrees = |why: &str| why.is_empty() == rule.is_none() && !(why.is_empty() && is_denied);
            if !agrees(&why) && (index < PROBES_PER_CLUSTER || !why.is_empty()) {
                // The scheduler may not have seen the last probe go. Its settled answer is the one that counts.
                std::thread::sleep(Duration::from_secs(1));
                why = verdict(&plane, &probe).unwrap();
            }
            if !agrees(&why) {
                disagreements.push(format!(
                    "seed {seed}, cluster {round}: {probe}\n  scheduler: {why:?}\n  foregate: {}",
                    Value::from(found.clone())
                ));
            }
            *tally.entry(rule.unwrap_or("bound").to_owned()).or_default() += 1;
        }
    }
    println!("{} pods: {tally:?}", tally.values().sum::<usize>());
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
    assert!(tally.len() >= 8 && tally["bound"] > wanted / 5, "the pods are too alike to show much: {tally:?}");
}
