//! A snapshot: the projections of a cluster's objects as one sorted `List`, led by a header.

mod migration;

use std::collections::BTreeMap;
use std::io;
use std::io::Write;

use foregate_cluster::Cluster;
use foregate_cluster::clock::Clock;
use foregate_cluster::knowledge::SetAside;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Labels, Object, ObjectRef};
use foregate_validation::custom::without_prose;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::migration::Migration;

pub(crate) const GROUP: &str = "foregate.dev";
pub(crate) const KIND: &str = "Snapshot";
const VERSION: u64 = 1;

/// What a list of objects cannot say: the server's version, and which kinds it holds in full.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    api_version: String,
    kind: String,
    version: u64,
    /// As the kubeconfig names it. The first snapshots have neither this nor a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) taken: Option<Timestamp>,
    /// The very second, where the age of a status may decide a finding.
    #[serde(skip_serializing_if = "Option::is_none")]
    observed: Option<Timestamp>,
    has_statuses: bool,
    /// Whether it tells how each container's command line begins.
    has_starts: bool,
    server_version: Option<String>,
    read: Vec<String>,
    /// Why each other kind could not be read.
    unreadable: BTreeMap<String, String>,
    /// The revision of each kind's projection.
    revisions: BTreeMap<String, u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    set_aside: Vec<SetAsideEntry>,
}

/// An object that exists, and is not in the list because it could not be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SetAsideEntry {
    resource: String,
    namespace: String,
    name: String,
    pod_labels: Labels,
}

impl Header {
    /// Records how reading a cluster went.
    pub fn of(cluster: &Cluster) -> Self {
        let mut header = Self {
            api_version: format!("{GROUP}/v1"),
            kind: KIND.to_owned(),
            version: VERSION,
            has_statuses: true,
            has_starts: true,
            server_version: cluster.version.as_deref().map(str::to_owned),
            ..Self::default()
        };
        for kind in cluster.kinds.all().filter(|kind| cluster.knowledge.has_tried(*kind)) {
            match cluster.knowledge.trouble(kind) {
                None => {
                    header.read.push(name_of(kind));
                    header.revisions.insert(name_of(kind), kind.revision());
                }
                Some(why) => drop(header.unreadable.insert(name_of(kind), why.to_owned())),
            }
        }
        header.read.sort_unstable();
        let unparsed = |SetAside { id, pod_labels, .. }: &SetAside| SetAsideEntry {
            resource: name_of(id.kind),
            namespace: id.namespace.clone(),
            name: id.name.clone(),
            pod_labels: pod_labels.clone(),
        };
        header.set_aside = cluster.knowledge.set_aside().map(unparsed).collect();
        header
    }

    /// The time is cut to the hour, so that snapshots of an unchanged cluster seldom differ.
    pub fn taken_of(self, cluster: &str, now: Timestamp, items: &Items) -> Self {
        let taken = Timestamp::from_second(now.as_second() / 3600 * 3600).ok();
        let observed = Timestamp::from_second(now.as_second()).ok().filter(|_| items.has_unhealthy_pod);
        Self { cluster: Some(cluster.to_owned()), taken, observed, ..self }
    }

    pub(crate) fn clock(&self) -> Option<Clock> {
        let hour = |earliest: Timestamp| {
            Some(Clock { earliest, latest: earliest.checked_add(SignedDuration::from_hours(1)).ok()? })
        };
        self.observed.map(Clock::at).or_else(|| hour(self.taken?))
    }

    pub fn parse(value: &Value) -> Result<Self, String> {
        match value.get("version").unwrap_or(&Value::Null) {
            version if *version == VERSION => {
                Self::deserialize(value).map_err(|error| format!("the snapshot's header is damaged: {error}"))
            }
            other => Err(format!(
                "the snapshot has format version {other}, and this Foregate reads version {VERSION}; take it again"
            )),
        }
    }

    /// Gives a cluster the knowledge, and the ignorance, of the one that the snapshot was taken of.
    pub fn apply(&self, cluster: &mut Cluster) {
        cluster.version = self.server_version.as_deref().map(Into::into);
        cluster.knowledge.lacks_statuses = !self.has_statuses;
        for kind in cluster.kinds.clone().all() {
            let name = name_of(kind);
            for unparsed in self.set_aside.iter().filter(|unparsed| unparsed.resource == name) {
                let id = ObjectRef::new(kind, &unparsed.namespace, &unparsed.name);
                let problem = "see the cluster itself".to_owned();
                cluster.put(Err(SetAside { id, pod_labels: unparsed.pod_labels.clone(), problem }));
            }
            if self.read.contains(&name) {
                cluster.knowledge.mark_known(kind);
            } else if let Some(why) = self.unreadable.get(&name) {
                cluster.knowledge.mark_unreadable(kind, why);
            } else if kind.is_declared() {
                // It was taken without this row.
                cluster.knowledge.forget(kind);
            }
        }
        if !cluster.knowledge.knows(Kind::Namespace) {
            cluster.forget_built_in_namespaces();
        }
    }
}

/// As kubectl spells it: `deployments.apps`.
fn name_of(kind: Kind) -> String {
    format!("{}.{}", kind.resource(), kind.group()).trim_end_matches('.').to_owned()
}

/// The objects of a snapshot, each already as its line of the file.
#[derive(Default)]
pub struct Items {
    lines: BTreeMap<ObjectRef, serde_json::Result<String>>,
    /// By name.
    crds: BTreeMap<String, String>,
    has_unhealthy_pod: bool,
}

impl Items {
    pub fn add(&mut self, object: &Object) {
        let is_unhealthy = |pod: &Workload| pod.kind == Kind::Pod && !pod.is_finished() && !pod.status.is_well();
        self.has_unhealthy_pod |= object.as_workload().is_some_and(is_unhealthy);
        self.lines.insert(object.id(), line(object));
    }

    pub fn add_crd(&mut self, crd: &Value) {
        self.crds.insert(crd["metadata"]["name"].to_string(), without_prose(crd).to_string());
    }

    /// How many objects there are of each kind, by its name.
    pub fn counts(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for id in self.lines.keys() {
            *counts.entry(id.kind_name()).or_default() += 1;
        }
        if !self.crds.is_empty() {
            counts.insert("CustomResourceDefinition", self.crds.len());
        }
        counts
    }

    /// One object on a line, so that two snapshots can be compared with `diff`.
    pub fn write(self, header: &Header, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "{{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[\n{}", serde_json::to_string(header)?)?;
        for line in self.lines.into_values().chain(self.crds.into_values().map(Ok)) {
            write!(out, ",\n{}", line?)?;
        }
        writeln!(out, "\n]}}")
    }
}

/// The shortest form that reads back as the same object. Emptiness can have a meaning: `selector: {}` selects all.
fn line(object: &Object) -> serde_json::Result<String> {
    let whole = object.to_json()?;
    for drops_empty_maps in [true, false] {
        let mut short = whole.clone();
        prune(&mut short, drops_empty_maps);
        let short = short.to_string();
        if Object::from_json(object.kind(), &short, "").is_ok_and(|read| read == *object) {
            return Ok(short);
        }
    }
    Ok(whole.to_string())
}

/// Fields whose keys are data, and stay however empty their values are.
const DATA_MAPS: [&str; 7] =
    ["annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "securityContext"];

fn prune(value: &mut Value, drops_empty_maps: bool) {
    match value {
        Value::Array(items) => {
            for item in items.iter_mut() {
                prune(item, drops_empty_maps);
            }
        }
        Value::Object(fields) => fields.retain(|name, field| {
            if !DATA_MAPS.contains(&name.as_str()) {
                prune(field, drops_empty_maps);
            }
            match field {
                Value::String(text) => !text.is_empty(),
                Value::Array(items) => !items.is_empty(),
                Value::Object(inner) => !(drops_empty_maps && inner.is_empty()),
                _ => true,
            }
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use foregate_testing::{deployment, parse, service};
    use serde_json::json;

    use super::*;

    #[test]
    fn emptiness_is_dropped_only_where_it_means_nothing() {
        let all =
            "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {}}]}}";
        for (pod, keeps_maps) in [("nodeSelector: {role: ''}", false), (all, true)] {
            let object = &parse(&deployment("api", "", pod))[0];
            let line = line(object).unwrap();
            assert_eq!(&Object::from_json(Kind::Deployment, &line, "").unwrap(), object);
            assert_eq!((line.contains("[]"), line.contains("\"overhead\":{}")), (false, keeps_maps), "{line}");
        }
    }

    #[test]
    fn a_kind_of_an_older_revision_is_unknown_and_its_objects_are_not_misread() {
        let opened = |revisions: Value| {
            let header = json!({"apiVersion": "foregate.dev/v1", "kind": KIND, "version": 1, "read": ["services"], "revisions": revisions});
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, format!("---\n{header}\n{}", service("api", ""))).unwrap();
            let mut cluster = Cluster::described_in_full(&Default::default());
            crate::files::load([crate::read_file(file.path())], &mut cluster).unwrap();
            (cluster.knowledge.knows(Kind::Service), cluster.services().all().count())
        };
        assert_eq!(opened(json!({"services": Kind::Service.revision()})), (true, 1));
        assert_eq!(opened(json!({"services": Kind::Service.revision() - 1})), (false, 0));
    }

    #[test]
    fn what_was_not_read_stays_unknown() {
        let mut taken = Cluster::default();
        taken.knowledge.mark_known(Kind::Node);
        taken.knowledge.mark_unreadable(Kind::Service, "forbidden");
        let mut cluster = Cluster::described_in_full(&Default::default());
        let mut header = Header::parse(&json!(Header::of(&taken))).unwrap();
        Migration::begin(&mut header);
        header.apply(&mut cluster);
        assert!(cluster.knowledge.knows(Kind::Node) && !cluster.knowledge.knows(Kind::Ingress));
        assert_eq!(cluster.ids(Kind::Namespace), []);
        for kind in [Kind::Service, Kind::ClusterConfig] {
            assert_eq!(cluster.knowledge.why_unknown(kind), taken.knowledge.why_unknown(kind));
        }
        assert!(Header::parse(&json!({"version": 2})).unwrap_err().contains("format version 2"));
    }
}
