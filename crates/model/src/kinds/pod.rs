//! The spec of a pod.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::container::{Container, ContainerPort, Requirements, SecurityContext};
use super::meta::Named;
use super::node::Taint;
use super::volume::Volume;
use crate::values::port::{IntOrString, Protocol};
use crate::values::selector::{NodeSelector, Selector};
use crate::{Kind, Labels, Meta, Resources, Shared};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTemplate {
    pub metadata: Meta,
    pub spec: Shared<PodSpec>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub containers: Vec<Container>,
    pub init_containers: Vec<Container>,
    pub volumes: Vec<Volume>,
    /// Even empty ones can change the QoS class.
    pub resources: Option<Requirements>,
    pub overhead: Resources,
    pub resource_claims: Vec<PodResourceClaim>,
    /// A Pod's is kept beside its spec, so `Workload::node_name` is the way to it.
    pub(super) node_name: String,
    pub node_selector: Labels,
    pub affinity: Affinity,
    pub tolerations: Vec<Toleration>,
    pub topology_spread_constraints: Vec<Spread>,
    pub scheduler_name: String,
    pub scheduling_gates: Vec<Named>,
    pub priority_class_name: String,
    pub priority: Option<i32>,
    pub preemption_policy: String,
    pub runtime_class_name: String,
    pub service_account_name: String,
    /// The deprecated spelling of `serviceAccountName`.
    pub service_account: String,
    pub automount_service_account_token: Option<bool>,
    pub enable_service_links: Option<bool>,
    pub image_pull_secrets: Vec<Named>,
    pub readiness_gates: Vec<ReadinessGate>,
    pub hostname: String,
    pub hostname_override: Option<String>,
    pub subdomain: String,
    pub dns_policy: String,
    pub dns_config: Option<Box<DnsConfig>>,
    pub host_aliases: Vec<crate::values::map::Dropped>,
    pub share_process_namespace: bool,
    #[serde(rename = "setHostnameAsFQDN")]
    pub set_hostname_as_fqdn: bool,
    pub restart_policy: String,
    pub active_deadline_seconds: Option<i64>,
    pub host_network: bool,
    #[serde(rename = "hostPID")]
    pub host_pid: bool,
    #[serde(rename = "hostIPC")]
    pub host_ipc: bool,
    pub host_users: Option<bool>,
    pub os: Option<Named>,
    pub security_context: Option<Box<SecurityContext>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DnsConfig {
    pub nameservers: Vec<String>,
    pub searches: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodResourceClaim {
    pub name: String,
    pub resource_claim_name: String,
    pub resource_claim_template_name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReadinessGate {
    pub condition_type: String,
}

/// The scheduler reads only the required rules: preferences never leave a pod Pending.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Affinity {
    pub node_affinity: NodeAffinity,
    pub pod_affinity: PodAffinity,
    pub pod_anti_affinity: PodAffinity,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Option<NodeSelector>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    pub required: Vec<PodTerm>,
    /// Quotas count the namespaces of these too.
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    pub preferred: Vec<PreferredTerm>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PreferredTerm {
    pub pod_affinity_term: TermNamespaces,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TermNamespaces {
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodTerm {
    pub label_selector: Option<Selector>,
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: String,
    pub match_label_keys: Vec<String>,
    pub mismatch_label_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    pub max_skew: i32,
    pub topology_key: String,
    pub when_unsatisfiable: String,
    pub label_selector: Option<Selector>,
    pub min_domains: Option<i32>,
    pub node_affinity_policy: String,
    pub node_taints_policy: String,
    pub match_label_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    pub key: String,
    pub operator: String,
    pub value: String,
    pub effect: String,
}

/// The field name of each list of containers, and a position in it.
pub type ContainerAt = (&'static str, usize);

impl PodSpec {
    /// Those that it sets for all its containers together.
    pub fn pod_level_resources(&self) -> Requirements {
        self.resources.clone().unwrap_or_default()
    }

    /// Every container, init containers last.
    pub fn all_containers(&self) -> impl Iterator<Item = (ContainerAt, &Container)> + Clone {
        [("containers", &self.containers), ("initContainers", &self.init_containers)]
            .into_iter()
            .flat_map(|(field, list)| list.iter().enumerate().map(move |(index, each)| ((field, index), each)))
    }

    /// The containers that run for the pod's whole life.
    pub fn running_containers(&self) -> impl Iterator<Item = &Container> + Clone {
        self.containers.iter().chain(self.init_containers.iter().filter(|each| each.is_sidecar()))
    }

    /// The same containers, each with its place.
    pub fn running_containers_at(&self) -> impl Iterator<Item = (ContainerAt, &Container)> + Clone {
        self.all_containers().filter(|((list, _), each)| *list == "containers" || each.is_sidecar())
    }

    pub fn ports(&self) -> impl Iterator<Item = &ContainerPort> + Clone {
        self.running_containers().flat_map(|container| &container.ports)
    }

    /// The number behind a port name.
    pub fn named_port(&self, name: &str, protocol: Protocol) -> Option<i32> {
        self.ports().find(|port| port.name == name && port.protocol == protocol).map(|port| port.container_port)
    }

    /// Whether anything in the spec says that the pod listens on a port.
    pub fn listens_on(&self, number: i32, protocol: Protocol) -> bool {
        let probed = |container: &Container| {
            container
                .probes()
                .filter_map(|(_, probe)| probe.dial())
                .any(|(_, dial)| dial.port == IntOrString::Int(number))
        };
        let declared = || self.ports().filter(|port| port.container_port == number);
        if declared().next().is_some() {
            return declared().any(|port| port.protocol == protocol)
                || (protocol == Protocol::Tcp && self.running_containers().any(probed));
        }
        self.running_containers()
            .any(|each| each.is_told_to_listen_on(number) || (protocol == Protocol::Tcp && probed(each)))
    }

    /// The ports that the pod takes on its node. On the host's network that is every declared port.
    pub fn host_ports(&self) -> Vec<HostPort> {
        let taken = self.ports().filter_map(|port| {
            let number = if self.host_network && port.host_port == 0 { port.container_port } else { port.host_port };
            let address = if port.host_ip == "0.0.0.0" { String::new() } else { port.host_ip.clone() };
            if number <= 0 {
                return None;
            }
            Some(HostPort { number, protocol: port.protocol, address })
        });
        taken.collect()
    }

    /// The name of its ServiceAccount.
    pub fn account(&self) -> &str {
        [&self.service_account_name, &self.service_account]
            .into_iter()
            .find(|name| !name.is_empty())
            .map_or("default", String::as_str)
    }

    pub fn volume(&self, name: &str) -> Option<(usize, &Volume)> {
        self.volumes.iter().enumerate().find(|(_, volume)| volume.name == name)
    }

    /// Each volume that some container mounts or takes as a device, by position. The kubelet sets up no other.
    pub fn used_volumes(&self) -> impl Iterator<Item = (usize, &Volume)> {
        let containers = self.all_containers().map(|(_, container)| container).take_while(|_| !self.volumes.is_empty());
        let used: foldhash::HashSet<&str> = containers.flat_map(Container::volume_names).collect();
        self.volumes.iter().enumerate().filter(move |(_, volume)| used.contains(volume.name.as_str()))
    }

    /// The API server ends the name of each Pod's token volume in letters of chance.
    pub(super) fn forget_token_suffix(&mut self) {
        const TOKEN: &str = "kube-api-access-";
        let [own] = &Vec::from_iter(
            self.volumes.iter().map(|each| each.name.clone()).filter(|name| name.starts_with(TOKEN)),
        )[..] else {
            return;
        };
        let mounts =
            self.containers.iter_mut().chain(&mut self.init_containers).flat_map(|each| &mut each.volume_mounts);
        let names = mounts.map(|mount| &mut mount.name).chain(self.volumes.iter_mut().map(|volume| &mut volume.name));
        for name in names.filter(|name| *name == own) {
            name.truncate(TOKEN.len());
        }
    }

    /// Few sizes of container are in use, however much the specs differ.
    pub(super) fn intern_amounts(&mut self) {
        for Container { resources, .. } in self.containers.iter_mut().chain(&mut self.init_containers) {
            [&mut resources.requests, &mut resources.limits].into_iter().for_each(Resources::intern);
        }
    }

    /// Whether it refers to an object of its namespace, even optionally.
    pub fn names(&self, kind: Kind, name: &str) -> bool {
        match kind {
            Kind::ServiceAccount => self.account() == name,
            Kind::PersistentVolumeClaim => self.claim_names().any(|claim| claim == name),
            Kind::Secret if self.image_pull_secrets.iter().any(|secret| secret.name == name) => true,
            Kind::Secret | Kind::ConfigMap => self.source_names(kind == Kind::Secret).any(|source| source == name),
            _ => false,
        }
    }

    /// The Secrets, or else the ConfigMaps, that its variables and volumes are filled from.
    fn source_names(&self, of_secrets: bool) -> impl Iterator<Item = &str> {
        fn pick<'a, T>(of_secrets: bool, secret: &'a Option<T>, config_map: &'a Option<T>) -> Option<&'a T> {
            if of_secrets { secret } else { config_map }.as_ref()
        }
        let containers = self.all_containers().map(|(_, container)| container);
        let keys = containers.clone().flat_map(|container| &container.env).filter_map(|each| each.value_from.as_ref());
        let keys = keys.filter_map(move |from| pick(of_secrets, &from.secret_key_ref, &from.config_map_key_ref));
        let whole = containers.flat_map(|container| &container.env_from);
        let whole = whole.filter_map(move |from| pick(of_secrets, &from.secret_ref, &from.config_map_ref));
        let volumes =
            self.volumes.iter().filter_map(move |volume| pick(of_secrets, &volume.secret, &volume.config_map));
        let projected = self.volumes.iter().flat_map(|volume| &volume.projected).flat_map(|each| &each.sources);
        let projected = projected.filter_map(move |source| pick(of_secrets, &source.secret, &source.config_map));
        let of_variables = keys.chain(whole).map(|source| source.name.as_str());
        of_variables.chain(volumes.chain(projected).map(|source| source.object_name()))
    }

    pub fn claim_names(&self) -> impl Iterator<Item = &str> {
        self.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }

    /// What the pod asks of a node, given one amount for each container in the order of `all_containers`.
    /// Init containers run one at a time, each beside the sidecars that started before it.
    pub fn total<'a>(&self, mut amounts: impl Iterator<Item = &'a Resources>) -> Resources {
        let (mut running, mut sidecars, mut starting) = <(Resources, Resources, Resources)>::default();
        for amount in amounts.by_ref().take(self.containers.len()) {
            running.add(amount);
        }
        for (container, amount) in self.init_containers.iter().zip(amounts) {
            if container.is_sidecar() {
                running.add(amount);
                sidecars.add(amount);
            } else {
                let mut at_once = sidecars.clone();
                at_once.add(amount);
                starting.raise_to(&at_once);
            }
        }
        running.raise_to(&starting);
        running
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub number: i32,
    pub protocol: Protocol,
    /// Empty for every address.
    pub address: String,
}

impl HostPort {
    pub fn collides_with(&self, other: &Self) -> bool {
        (self.number, self.protocol) == (other.number, other.protocol)
            && (self.address.is_empty() || other.address.is_empty() || self.address == other.address)
    }
}

impl Toleration {
    /// The narrowest toleration of a taint.
    pub fn of(taint: &Taint) -> Self {
        let operator = if taint.value.is_empty() { "Exists" } else { "Equal" }.to_owned();
        Self { key: taint.key.clone(), operator, value: taint.value.clone(), effect: taint.effect.clone() }
    }

    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && match self.operator.as_str() {
                "" | "Equal" => self.value == taint.value,
                "Gt" | "Lt" => crate::values::selector::Requirement::new("", &self.operator, &self.value)
                    .allows(Some(&taint.value)),
                operator => operator == "Exists",
            }
    }

    /// The toleration as it is written in a manifest.
    pub fn to_json(&self) -> serde_json::Value {
        self.fields().map(|(name, text)| (name.to_owned(), serde_json::Value::from(text))).collect()
    }

    fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [("key", &self.key), ("operator", &self.operator), ("value", &self.value), ("effect", &self.effect)]
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| (name, text.as_str()))
    }
}

/// One line of YAML, ready to paste.
impl fmt::Display for Toleration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let field =
            |(name, text)| if name == "value" { format!("{name}: {text:?}") } else { format!("{name}: {text}") };
        write!(out, "{{{}}}", self.fields().map(field).collect::<Vec<_>>().join(", "))
    }
}

impl Spread {
    pub fn is_hard(&self) -> bool {
        self.when_unsatisfiable != "ScheduleAnyway"
    }
}
