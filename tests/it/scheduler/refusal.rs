//! Does a pod get a quota, LimitRange or Pod Security finding exactly when the API server refuses it?

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::generate::{Dice, pruned};
use super::{dump, findings};
use crate::support::control_plane::collection;
use crate::support::manifests::with;
use crate::support::setting;
use crate::support::{ControlPlane, eventually};

const PROBES_PER_NAMESPACE: usize = 10;

fn quota(dice: &mut Dice) -> Value {
    let by_class = |operator| json!({"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": ["high"]}]}});
    let scopes = [
        json!({"scopes": ["Terminating"]}),
        json!({"scopes": ["NotTerminating", "NotBestEffort"]}),
        by_class("In"),
        by_class("NotIn"),
    ];
    if dice.chance(12) {
        return json!({"scopes": ["BestEffort"], "hard": {"pods": dice.pick(&["0", "1", "5"])}});
    }
    let hard = json!({
        dice.pick(&["cpu", "requests.cpu"]): dice.one_of(45, &["1", "2", "6"]), "limits.cpu": dice.one_of(25, &["4", "8"]),
        dice.pick(&["memory", "requests.memory", "limits.memory"]): dice.one_of(35, &["4Gi", "16Gi"]), "pods": dice.pick(&["1", "5", "5", "5"]),
    });
    let unscoped = json!({"hard": {"requests.example.com/gpu": "1", "requests.ephemeral-storage": "5Gi", "hugepages-2Mi": "64Mi"}});
    with(json!({"hard": hard}), if dice.chance(40) { dice.pick(&scopes) } else { unscoped })
}

fn limit_range(dice: &mut Dice) -> Value {
    let container = json!({
        "type": "Container", "min": {"cpu": dice.one_of(30, &["100m", "250m"])}, "max": {"cpu": dice.one_of(30, &["2", "4"]), "memory": dice.one_of(25, &["2Gi", "4Gi"])},
        "default": {"cpu": dice.one_of(50, &["500m", "2"]), "memory": dice.one_of(50, &["1Gi", "2Gi"])}, "defaultRequest": {"cpu": dice.one_of(40, &["250m", "500m"])},
        "maxLimitRequestRatio": {"cpu": dice.one_of(20, &["2", "4"])},
    });
    let pod = json!({"type": "Pod", "min": {"memory": dice.one_of(30, &["1Gi"])}, "max": {"cpu": dice.one_of(70, &["4", "6"])}});
    json!({"limits": dice.pick(&[json!([container]), json!([container]), json!([container, pod]), json!([pod])])})
}

/// Settings that mostly meet the restricted level, so that each check is seen alone.
fn hardened(dice: &mut Dice, mut spec: Value) -> Value {
    let profiles = [json!({"type": "Unconfined"}), json!({"type": "RuntimeDefault"})];
    let shared = |dice: &mut Dice| {
        json!({
            "runAsUser": dice.one_of(6, &[0, 1000]), "appArmorProfile": dice.one_of(4, &profiles),
            "seLinuxOptions": dice.one_of(4, &[json!({"type": "spc_t"}), json!({"type": "container_engine_t"}), json!({"user": "u"}), json!({"level": "s0"})]),
        })
    };
    for list in ["containers", "initContainers"] {
        for container in spec[list].as_array_mut().into_iter().flatten() {
            let capabilities = json!({"drop": dice.one_of(95, &[json!(["ALL"])]), "add": dice.one_of(10, &[json!(["NET_BIND_SERVICE"]), json!(["CHOWN"]), json!(["NET_RAW"])])});
            let own = json!({"capabilities": capabilities, "runAsNonRoot": dice.one_of(8, &[true, false]), "seccompProfile": dice.one_of(6, &profiles)});
            let escalation = if dice.chance(95) {
                json!({"allowPrivilegeEscalation": false})
            } else {
                json!({"privileged": dice.chance(50)})
            };
            container["securityContext"] = with(with(shared(dice), own), escalation);
            container["ports"] = dice.one_of(3, &[container["ports"].clone()]);
            container["readinessProbe"] = dice.one_of(
                if list == "containers" { 3 } else { 0 },
                &[json!({"tcpSocket": {"port": 80, "host": "127.0.0.1"}})],
            );
        }
    }
    let sysctl = dice.pick(&[
        "net.ipv4.tcp_syncookies",
        "net.ipv4.tcp_rmem",
        "net.ipv4.tcp_keepalive_time",
        "net.core.somaxconn",
    ]);
    let own = json!({"runAsNonRoot": dice.one_of(92, &[true]), "seccompProfile": dice.one_of(92, &profiles[1..]), "sysctls": dice.one_of(8, &[json!([{"name": sysctl, "value": "1"}])])});
    let volumes = [
        json!({"hostPath": {"path": "/tmp"}}),
        json!({"nfs": {"server": "nfs.example.com", "path": "/"}}),
        json!({"emptyDir": {}}),
        json!({}),
    ];
    let volumes = dice.maybe(12, |dice| json!([with(json!({"name": "data"}), dice.pick(&volumes))]));
    with(
        spec,
        json!({"securityContext": with(shared(dice), own), "volumes": volumes, dice.pick(&["hostPID", "hostIPC", "hostNetwork"]): dice.chance(4)}),
    )
}

/// Makes a namespace with some of the three policies.
fn install(plane: &ControlPlane, dice: &mut Dice, namespace: &str) {
    let labels = json!({
        "pod-security.kubernetes.io/enforce": dice.one_of(50, &["baseline", "restricted"]),
        "pod-security.kubernetes.io/enforce-version": dice.one_of(50, &["latest", "v1.18", "v1.22", "v1.28", "v1.31", "v1.33"]),
    });
    plane
        .create(&pruned(
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}),
        ))
        .ok();
    let policy = |kind, spec| {
        pruned(
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "policy", "namespace": namespace}, "spec": spec}),
        )
    };
    if dice.chance(50) {
        // Some are invalid, and then there is none.
        plane.create(&policy("LimitRange", limit_range(dice)));
    }
    if dice.chance(50) {
        let quota = policy("ResourceQuota", quota(dice));
        plane.create(&quota).ok();
        // No controller runs, so the test plays its part.
        let hard = &quota["spec"]["hard"];
        let used: Value = hard
            .as_object()
            .unwrap()
            .keys()
            .map(|key| {
                (key.clone(), json!(if key.ends_with("cpu") || key == "pods" { dice.pick(&["0", "1"]) } else { "0" }))
            })
            .collect();
        plane
            .call(
                "PATCH",
                &format!("{}/policy/status", collection(&quota)),
                &json!({"status": {"hard": hard, "used": used}}),
            )
            .ok();
    }
}

fn has_empty_pod_level_resources(pod: &Value) -> bool {
    pod["spec"]["resources"].as_object().is_some_and(|lists| lists.values().all(|amounts| *amounts == json!({})))
}

#[test]
fn foregate_agrees_with_the_api_servers_admission() {
    let (wanted, seed) = (setting("FOREGATE_PODS", 300) as usize, setting("FOREGATE_SEED", 1));
    let mut dice = Dice(fastrand::Rng::with_seed(seed));
    let plane = ControlPlane::api_only(&[]);
    plane.create(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 100})).ok();
    let submit = |pod: &Value| plane.call("POST", &format!("{}?dryRun=All", collection(pod)), pod);
    let (mut tally, mut disagreements) = (BTreeMap::<String, usize>::new(), Vec::new());

    for round in 0.. {
        if tally.values().sum::<usize>() >= wanted {
            break;
        }
        let namespace = format!("n{round}");
        install(&plane, &mut dice, &namespace);
        let own = ["", "/limitranges", "/resourcequotas"].map(|name| format!("/api/v1/namespaces/{namespace}{name}"));
        let cluster = dump(&plane, &[&own[..], &["/apis/scheduling.k8s.io/v1/priorityclasses".to_owned()]].concat());
        for _ in 0..PROBES_PER_NAMESPACE {
            let spec = with(
                dice.containers(),
                json!({"activeDeadlineSeconds": dice.one_of(30, &[60]), "priorityClassName": dice.one_of(30, &["high"])}),
            );
            let pod = pruned(
                json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe", "namespace": namespace}, "spec": hardened(&mut dice, spec)}),
            );
            if submit(&with(pod.clone(), json!({"metadata": {"namespace": "default"}}))).status != 201 {
                continue;
            }
            let mut answer = eventually("the quota is in force", || {
                Some(submit(&pod)).filter(|answer| !answer.body.contains("status unknown for quota"))
            });
            let found = findings(&pod, &cluster);
            let rule = found
                .iter()
                .filter_map(|finding| finding["rule"].as_str())
                .find(|rule| rule.starts_with("quota/") || *rule == "rollout/pod-security");
            if (answer.status == 201) != rule.is_none() {
                // The plugins' caches may have been behind.
                std::thread::sleep(std::time::Duration::from_secs(1));
                answer = submit(&pod);
            }
            if rule.is_none() && answer.body.contains("quota") && has_empty_pod_level_resources(&pod) {
                // Its QoS class depends on the version, so Foregate holds it to no quota that selects by that.
                let scopes = plane.get(&own[2])["items"][0]["spec"]["scopes"].to_string();
                if scopes.contains("BestEffort") {
                    continue;
                }
            }
            if (answer.status == 201) != rule.is_none() {
                let (message, policies) = (
                    answer.json()["message"].take(),
                    [&own[1], &own[2]].map(|path| plane.get(path)["items"][0]["spec"].to_string()),
                );
                disagreements.push(format!(
                    "seed {seed}: {pod}\n  under {policies:?}\n  API server: {message}\n  foregate: {rule:?}"
                ));
            }
            *tally.entry(rule.unwrap_or("admitted").to_owned()).or_default() += 1;
        }
    }
    println!("{} pods: {tally:?}", tally.values().sum::<usize>());
    assert!(disagreements.is_empty(), "{} disagreements:\n{}", disagreements.len(), disagreements.join("\n"));
    assert_eq!(tally.len(), 5, "the pods are too alike to show much: {tally:?}");
}
