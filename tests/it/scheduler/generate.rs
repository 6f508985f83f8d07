//! Random nodes and pods, from so few labels and sizes that every filter often matters.

use serde_json::{Map, Value, json};

use crate::support::manifests::{node, with};

pub const NAMESPACES: [&str; 2] = ["red", "blue"];
const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";
const APPS: [&str; 3] = ["web", "db", "cache"];
const TAINTS: [&str; 3] = ["dedicated", "spot", "example.com/gpu"];
const EFFECTS: [&str; 3] = ["NoSchedule", "NoExecute", "PreferNoSchedule"];

pub struct Dice(pub fastrand::Rng);

impl Dice {
    pub fn chance(&mut self, percent: u8) -> bool {
        self.0.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, among: &[T]) -> T {
        among[self.0.usize(..among.len())].clone()
    }

    /// Null when it is not made, which `pruned` then removes.
    pub fn maybe<T: Into<Value>>(&mut self, percent: u8, make: impl FnOnce(&mut Self) -> T) -> Value {
        if self.chance(percent) { make(self).into() } else { Value::Null }
    }

    pub fn one_of<T: Clone + Into<Value>>(&mut self, percent: u8, among: &[T]) -> Value {
        self.maybe(percent, |dice| dice.pick(among))
    }

    pub fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self, usize) -> Value) -> Value {
        (0..self.0.usize(1..=most)).map(|index| make(self, index)).collect()
    }

    pub fn node(&mut self, name: &str) -> Value {
        let labels = json!({ZONE: self.one_of(88, &["z1", "z2", "z3"]), "pool": self.one_of(80, &["a", "b"]), "generation": self.one_of(70, &["4", "5", "6", "new"])});
        let taint = |dice: &mut Self, index: usize| json!({"key": TAINTS[index], "value": dice.one_of(60, &["x", "y"]), "effect": dice.pick(&EFFECTS)});
        let taints = self.maybe(25, |dice| dice.some(2, taint));
        let room = json!({
            "cpu": self.pick(&["1930m", "4", "7910m"]), "memory": self.pick(&["4Gi", "8G", "15564912Ki"]), "pods": self.pick(&["2", "4", "110", "110"]),
            "ephemeral-storage": self.pick(&["10Gi", "18242267924"]), "example.com/gpu": self.one_of(35, &["0", "1", "2"]), "hugepages-2Mi": self.one_of(40, &["64Mi", "1Gi"]),
        });
        pruned(with(
            node(name, labels, taints),
            json!({"spec": {"unschedulable": self.chance(7)}, "status": {"allocatable": room, "capacity": room}}),
        ))
    }

    pub fn resources(&mut self) -> Value {
        let amounts = json!({
            "cpu": self.one_of(70, &["0", "100m", "0.25", "500m", "965m", "1", "1930m", "2", "0.0001"]),
            "memory": self.one_of(60, &["128Mi", "0.1Gi", "1e9", "1Gi", "2Gi", "4Gi"]),
            "ephemeral-storage": self.one_of(10, &["1Gi", "10Gi"]),
        });
        let devices = json!({"example.com/gpu": self.one_of(7, &["0", "1", "2"]), "hugepages-2Mi": self.one_of(4, &["64Mi", "128Mi"])});
        pruned(match self.0.u8(..4) {
            0 => json!({"limits": with(amounts, devices)}),
            1 => {
                json!({"requests": amounts, "limits": with(json!({"cpu": self.pick(&["2", "4"]), "memory": "4Gi"}), devices)})
            }
            _ => json!({"requests": amounts, "limits": devices}),
        })
    }

    pub fn container(&mut self, name: String) -> Value {
        let port = |dice: &mut Self| {
            let number = dice.pick(&[80, 81]);
            json!([{"containerPort": number, "hostPort": dice.one_of(75, &[number]), "protocol": dice.one_of(25, &["UDP"]), "hostIP": dice.one_of(30, &["0.0.0.0", "127.0.0.1", "127.0.0.2"])}])
        };
        json!({"name": name, "image": "example.com/app:1", "resources": self.maybe(85, Self::resources), "ports": self.maybe(18, port)})
    }

    /// Containers, init containers, sidecars and pod-level resources.
    pub fn containers(&mut self) -> Value {
        let init = |dice: &mut Self, index| {
            with(dice.container(format!("init{index}")), json!({"restartPolicy": dice.one_of(45, &["Always"])}))
        };
        let own = |dice: &mut Self| json!({dice.pick(&["requests", "limits"]): {"cpu": dice.one_of(80, &["2", "4"]), "memory": dice.one_of(50, &["4Gi", "6Gi"])}});
        json!({
            "containers": self.some(2, |dice, index| dice.container(format!("main{index}"))),
            "initContainers": self.maybe(25, |dice| dice.some(3, init)),
            "resources": self.maybe(6, own),
        })
    }

    fn selector(&mut self) -> Value {
        match self.0.u8(..12) {
            0 => Value::Null,
            1 => json!({}),
            2 => {
                json!({"matchExpressions": [{"key": "app", "operator": self.pick(&["In", "NotIn"]), "values": [self.pick(&APPS), self.pick(&APPS)]}]})
            }
            3 => json!({"matchExpressions": [{"key": "track", "operator": self.pick(&["Exists", "DoesNotExist"])}]}),
            _ => json!({"matchLabels": {"app": self.pick(&APPS)}}),
        }
    }

    fn pod_terms(&mut self) -> Value {
        let term = |dice: &mut Self, _| {
            let by_label = json!({"matchLabels": {"colour": dice.pick(&NAMESPACES)}});
            json!({
                "labelSelector": dice.selector(), "topologyKey": dice.pick(&[ZONE, HOSTNAME, HOSTNAME, "pool"]),
                "namespaces": dice.maybe(20, |dice| json!([dice.pick(&NAMESPACES)])), "namespaceSelector": dice.one_of(20, &[json!({}), by_label]),
                dice.pick(&["matchLabelKeys", "mismatchLabelKeys"]): dice.one_of(15, &[json!(["track"])]),
            })
        };
        json!({"requiredDuringSchedulingIgnoredDuringExecution": self.some(2, term)})
    }

    fn node_terms(&mut self, nodes: &[String]) -> Value {
        let expression = |dice: &mut Self, _| match dice.0.u8(..4) {
            0 => {
                json!({"key": ZONE, "operator": dice.pick(&["In", "NotIn"]), "values": [dice.pick(&["z1", "z2"]), dice.pick(&["z2", "z3"])]})
            }
            1 => json!({"key": "pool", "operator": dice.pick(&["Exists", "DoesNotExist"])}),
            2 => {
                json!({"key": "generation", "operator": dice.pick(&["Gt", "Lt"]), "values": [dice.pick(&["4", "5", "6"])]})
            }
            _ => json!({"key": "pool", "operator": dice.pick(&["In", "NotIn"]), "values": ["a"]}),
        };
        let term = |dice: &mut Self, _| {
            let by_name = |dice: &mut Self| json!([{"key": "metadata.name", "operator": dice.pick(&["In", "NotIn"]), "values": [dice.pick(nodes)]}]);
            json!({"matchExpressions": dice.maybe(85, |dice| dice.some(2, expression)), "matchFields": dice.maybe(15, by_name)})
        };
        json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": self.some(2, term)}})
    }

    fn spread(&mut self, index: usize) -> Value {
        let policies = ["Honor", "Ignore"];
        let is_hard = self.chance(85);
        json!({
            "maxSkew": self.pick(&[1, 1, 2]), "topologyKey": if index == 0 { self.pick(&[ZONE, "pool"]) } else { HOSTNAME },
            "whenUnsatisfiable": if is_hard { "DoNotSchedule" } else { "ScheduleAnyway" }, "labelSelector": self.selector(),
            "minDomains": self.one_of(if is_hard { 25 } else { 0 }, &[2, 3, 5]), "matchLabelKeys": self.one_of(15, &[json!(["track"])]),
            "nodeAffinityPolicy": self.one_of(30, &policies), "nodeTaintsPolicy": self.one_of(30, &policies),
        })
    }

    fn toleration(&mut self) -> Value {
        match self.0.u8(..8) {
            0 => json!({"operator": "Exists", "effect": self.one_of(50, &EFFECTS)}),
            1 => json!({"key": "node.kubernetes.io/unschedulable", "operator": "Exists"}),
            2..5 => json!({"key": self.pick(&TAINTS), "operator": "Exists", "effect": self.one_of(50, &EFFECTS)}),
            _ => {
                json!({"key": self.pick(&TAINTS), "value": self.one_of(70, &["x", "y"]), "effect": self.one_of(50, &EFFECTS)})
            }
        }
    }

    fn pod(&mut self, name: &str, spec: Value) -> Value {
        let labels = json!({"app": self.pick(&APPS), "track": self.one_of(50, &["stable", "canary"])});
        let metadata = json!({"name": name, "namespace": self.pick(&["red", "red", "blue"]), "labels": labels});
        // Half the pods ask for nothing, so that the other filters get their turn.
        let containers = if self.chance(50) {
            self.containers()
        } else {
            json!({"containers": [with(self.container("main".into()), json!({"resources": null}))]})
        };
        let spec = with(
            with(containers, json!({"hostNetwork": self.chance(8), "runtimeClassName": self.one_of(6, &["sandbox"])})),
            spec,
        );
        pruned(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
    }

    fn volumes(&mut self, percent: u8, claims: &[String]) -> Value {
        self.maybe(percent, |dice| json!([{"name": "data", "persistentVolumeClaim": {"claimName": dice.pick(claims)}}]))
    }

    /// A pod that is on a node already.
    pub fn resident(&mut self, name: &str, nodes: &[String], claims: &[String]) -> Value {
        let spec = json!({
            "nodeName": self.pick(nodes), "priorityClassName": self.one_of(25, &["high"]), "volumes": self.volumes(12, claims),
            "affinity": {"podAntiAffinity": self.maybe(12, Self::pod_terms)}, "initContainers": null,
        });
        self.pod(name, spec)
    }

    /// A pod for the scheduler to place. It may not preempt.
    pub fn probe(&mut self, name: &str, nodes: &[String], claims: &[String]) -> Value {
        let affinity = json!({
            "nodeAffinity": self.maybe(22, |dice| dice.node_terms(nodes)),
            "podAffinity": self.maybe(15, Self::pod_terms), "podAntiAffinity": self.maybe(22, Self::pod_terms),
        });
        let spec = json!({
            "affinity": affinity, "nodeSelector": self.maybe(12, |dice| json!({"pool": dice.pick(&["a", "b"])})),
            "tolerations": self.maybe(55, |dice| dice.some(3, |dice, _| dice.toleration())), "volumes": self.volumes(12, claims),
            "topologySpreadConstraints": self.maybe(35, |dice| dice.some(2, Self::spread)), "priorityClassName": self.one_of(10, &["polite"]),
        });
        self.pod(name, spec)
    }
}

pub fn pruned(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key, pruned(field)))
            .collect::<Map<_, _>>()
            .into(),
        Value::Array(items) => items.into_iter().map(pruned).collect(),
        other => other,
    }
}
