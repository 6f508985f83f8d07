//! What the family's findings have in common.

use crate::analysis::placement::describe;
use crate::analysis::placement::describe::some_nodes;
use crate::analysis::pods::Pods;
use crate::analysis::symptom::Symptom;
use crate::cluster::View;
use crate::model::container::invocation::Word;
use crate::model::container::{Container, VolumeMount};
use crate::model::node::Node;
use crate::model::pod::ContainerAt;
use crate::model::text::count;
use crate::model::volume::Volume;
use crate::model::{Aspect, Doubt, FieldPath, Finding, Verdict};

/// For a fault of some of the nodes that the pod may land on. `may_differ` is asked of those that do not exist yet.
pub fn on_nodes(finding: Finding, faulty: &[&Node], pods: &Pods, may_differ: impl Fn(&Node) -> bool) -> Finding {
    let landing = pods.landing();
    let others = landing.nodes.len().saturating_sub(faulty.len());
    let present =
        (others > 0).then(|| format!("it would start on {}, so it fails by chance", count(others, "other node")));
    let new = landing.new_nodes.iter().find(|miss| may_differ(&miss.node));
    let new = new.map(|miss| format!("it may start on a new node of {}", describe::nodes(miss)));
    let finding = finding.evidence(format!("it can be placed on {}", some_nodes(faulty))).depends_on(Aspect::Placement);
    let stops_pods = others == 0;
    Finding { stops_pods, ..finding }.doubt(Doubt::Partial, present.or(new).or_else(|| landing.unseen.clone()))
}

/// A finding about a command, a probe or a hook, which only warns if the pod lives without it.
pub fn with_symptom(verdict: Verdict, field: FieldPath, symptom: &Symptom, cause: &str) -> Finding {
    let verdict = if symptom.stops_pods { verdict } else { Verdict::Suspect };
    Finding { stops_pods: symptom.stops_pods, ..Finding::new(verdict, field, format!("{}: {cause}", symptom.text)) }
}

/// The field of one word of a command line. `role` is empty for the container's own.
pub fn word_field(pods: &Pods, at: ContainerAt, role: &str, word: &Word) -> FieldPath {
    let list = match role {
        "" if word.is_in_args => "args",
        "" => "command",
        _ => "exec.command",
    };
    pods.workload.container_field(at, role).then(list).index(word.index)
}

/// "container web" or "the readinessProbe of container web".
pub fn runner(role: &str, container: &Container) -> String {
    let name = &container.name;
    if role.is_empty() { format!("container {name}") } else { format!("the {role} of container {name}") }
}

/// A mount, with its container and its volume.
pub struct Mount<'a> {
    at: (ContainerAt, usize),
    pub container: &'a Container,
    pub mount: &'a VolumeMount,
    pub volume: &'a Volume,
}

impl<'a> Mount<'a> {
    /// Those of a pod, as far as the budget goes. A StatefulSet's claim replaces the volume of its name.
    pub fn all(pods: &Pods<'a>, view: View) -> impl Iterator<Item = Self> {
        let (workload, spec) = (pods.workload, pods.spec);
        let containers = spec.all_containers().take_while(|_| !spec.volumes.is_empty());
        let mounts = containers.flat_map(|(at, container)| {
            container.volume_mounts.iter().enumerate().map(move |(index, mount)| ((at, index), container, mount))
        });
        mounts.take_while(move |_| view.spend(spec.volumes.len())).filter_map(|(at, container, mount)| {
            Some(Self { at, container, mount, volume: workload.volume(&mount.name)? })
        })
    }

    pub fn field(&self, pods: &Pods, name: &str) -> FieldPath {
        pods.workload.container_field(self.at.0, "volumeMounts").index(self.at.1).then(name)
    }

    pub fn key(&self) -> String {
        format!("{}:{}", self.container.name, self.mount.mount_path)
    }
}
