//! Compares reachability with a plain, slow reading of the NetworkPolicy specification, over seeded clusters.

use fastrand::Rng;
use foregate_cluster::record::Record;
use foregate_cluster::work_limit::WorkLimit;
use serde_json::{Value, json};

use super::*;
use crate::rules::testing::cluster;

const NAMESPACES: [&str; 3] = ["red", "green", "blue"];
const PORTS: [i64; 3] = [80, 85, 90];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn some(rng: &mut Rng, most: usize, make: fn(&mut Rng) -> Value) -> Value {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

fn labels(rng: &mut Rng) -> Value {
    ["tier", "team"].into_iter().filter_map(|key| Some((key, pick(rng, &[Some("a"), Some("b"), None])?))).collect()
}

fn selector(rng: &mut Rng) -> Value {
    let requirement = |rng: &mut Rng| json!({"key": pick(rng, &["tier", "team"]), "operator": pick(rng, &["In", "NotIn", "Exists", "DoesNotExist"]), "values": pick(rng, &[&["a"][..], &["a", "b"]])});
    json!({"matchLabels": if rng.bool() { labels(rng) } else { json!({}) }, "matchExpressions": some(rng, 1, requirement)})
}

fn rules(rng: &mut Rng, side: &str) -> Value {
    let peer = |rng: &mut Rng| {
        let keys = pick(rng, &[&["podSelector"][..], &["namespaceSelector"], &["podSelector", "namespaceSelector"]]);
        keys.iter().map(|key| (*key, selector(rng))).collect()
    };
    let port = |rng: &mut Rng| {
        let mut port =
            pick(rng, &[json!({}), json!({"port": 80}), json!({"port": 81, "endPort": 85}), json!({"port": "web"})]);
        port["protocol"] = pick(rng, &["TCP", "TCP", "UDP"]).into();
        port
    };
    (0..rng.usize(..3)).map(|_| json!({side: some(rng, 2, peer), "ports": some(rng, 2, port)})).collect()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn selects(selector: &Value, labels: &Value) -> bool {
    selector["matchLabels"].as_object().unwrap().iter().all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).iter().all(|each| {
            let value = &labels[each["key"].as_str().unwrap()];
            match each["operator"].as_str().unwrap() {
                "In" => items(&each["values"]).contains(value),
                "NotIn" => !items(&each["values"]).contains(value),
                "Exists" => !value.is_null(),
                _ => value.is_null(),
            }
        })
}

/// A pod is isolated in a direction if some policy selects it for that, and then takes what any rule of those allows.
fn allows(all: &[Value], direction: &str, (own, other): (&Value, &Value), (port, protocol): (i64, &str)) -> bool {
    let (list, side, dialled) = if direction == "Ingress" { ("ingress", "from", own) } else { ("egress", "to", other) };
    let home = all.iter().find(|each| each["metadata"]["name"] == other["metadata"]["namespace"]).unwrap();
    let isolates = |policy: &&Value| {
        let (spec, types) = (&policy["spec"], items(&policy["spec"]["policyTypes"]));
        let limits = if types.is_empty() {
            direction == "Ingress" || !items(&spec["egress"]).is_empty()
        } else {
            types.contains(&json!(direction))
        };
        policy["kind"] == "NetworkPolicy"
            && limits
            && policy["metadata"]["namespace"] == own["metadata"]["namespace"]
            && selects(&spec["podSelector"], &own["metadata"]["labels"])
    };
    let is_peer = |peer: &Value| {
        peer.get("podSelector").is_none_or(|selector| selects(selector, &other["metadata"]["labels"]))
            && peer
                .get("namespaceSelector")
                .map_or(own["metadata"]["namespace"] == other["metadata"]["namespace"], |selector| {
                    selects(selector, &home["metadata"]["labels"])
                })
    };
    let named = &dialled["spec"]["containers"][0]["ports"][0];
    let is_port = |entry: &Value| {
        entry["protocol"] == protocol
            && match &entry["port"] {
                Value::Null => true,
                Value::String(_) => named["containerPort"] == port && named["protocol"] == protocol,
                first => {
                    (first.as_i64().unwrap()..=entry["endPort"].as_i64().or(first.as_i64()).unwrap()).contains(&port)
                }
            }
    };
    let any_or_all =
        |list: &Value, holds: &dyn Fn(&Value) -> bool| items(list).is_empty() || items(list).iter().any(holds);
    let policies: Vec<&Value> = all.iter().filter(isolates).collect();
    let mut rules = policies.iter().flat_map(|policy| items(&policy["spec"][list]));
    policies.is_empty() || rules.any(|rule| any_or_all(&rule[side], &is_peer) && any_or_all(&rule["ports"], &is_port))
}

fn objects(rng: &mut Rng) -> Vec<Value> {
    let mut all = Vec::from(NAMESPACES.map(
        |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels(rng)}}),
    ));
    for number in 0..6 {
        let metadata =
            json!({"name": format!("pod-{number}"), "namespace": pick(rng, &NAMESPACES), "labels": labels(rng)});
        let port = json!({"name": "web", "containerPort": pick(rng, &PORTS), "protocol": pick(rng, &["TCP", "UDP"])});
        all.push(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"ports": [port]}]}}));
        let types = pick(rng, &[&[][..], &["Ingress"], &["Egress"], &["Ingress", "Egress"]]);
        let spec = json!({"podSelector": selector(rng), "policyTypes": types, "ingress": rules(rng, "from"), "egress": rules(rng, "to")});
        let metadata = json!({"name": format!("policy-{number}"), "namespace": pick(rng, &NAMESPACES)});
        all.push(
            json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": metadata, "spec": spec}),
        );
    }
    all
}

#[test]
fn it_agrees_with_the_specification() {
    let mut answers = [0, 0];
    for seed in 0..150 {
        let all = objects(&mut Rng::with_seed(seed));
        let (cluster, record) =
            (cluster(&json!({"apiVersion": "v1", "kind": "List", "items": all}).to_string()), Record::default());
        let pods = || all.iter().filter(|each| each["kind"] == "Pod");
        for (own, other) in pods().flat_map(|own| pods().map(move |other| (own, other))) {
            let work_limit = WorkLimit::new(WorkLimit::FULL);
            let view = View::new(&cluster, &record, &work_limit);
            let stored = |pod: &Value| {
                let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
                view.workload(foregate_model::Kind::Pod, namespace, name).found().unwrap()
            };
            for (name, direction) in [("Ingress", Direction::Ingress), ("Egress", Direction::Egress)] {
                let applied = AppliedPolicies::around(stored(own), direction, view);
                for (port, protocol) in
                    PORTS.into_iter().flat_map(|port| [(port, Protocol::Tcp), (port, Protocol::Udp)])
                {
                    let found = applied.as_ref().is_none_or(|applied| {
                        applied.lets_through(End::Pods(stored(other)), (port as i32, protocol), view)
                    });
                    let expected = allows(&all, name, (own, other), (port, &protocol.to_string()));
                    assert_eq!(found, expected, "seed {seed}: {name} of {own} with {other} on {port}/{protocol}");
                    answers[usize::from(found)] += 1;
                }
            }
        }
    }
    assert!(answers.iter().all(|count| *count > 10_000), "{answers:?}");
}
