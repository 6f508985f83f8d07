//! The images of a pod's containers, as far as their registries were read.

use foregate_cluster::View;
use foregate_model::kinds::container::Container;
use foregate_model::kinds::image::facts::Config;
use foregate_model::kinds::image::reference::Parts;
use foregate_model::kinds::image::{Image, Reference};
use foregate_model::kinds::node::{ARCH, Node};
use foregate_model::kinds::pod::{ContainerAt, PodSpec};
use foregate_model::{Doubt, Finding, Kind};

pub struct Pulled<'a> {
    pub at: ContainerAt,
    pub container: &'a Container,
    pub reference: Reference,
    pub image: &'a Image,
}

impl<'a> Pulled<'a> {
    /// Without `--images` or a snapshot that has them there are none, and nothing counts as read.
    pub fn all_of(pod: &'a PodSpec, view: View<'a>) -> impl Iterator<Item = Self> {
        let containers = pod.all_containers().take_while(move |_| view.has_tried(Kind::Image));
        containers.filter_map(move |(at, container)| {
            let reference = container.pulls()?;
            let image = view.images().named(&reference.to_string()).found()?;
            Some(Self { at, container, reference, image })
        })
    }

    /// What holds for each Linux build that was read.
    pub(crate) fn in_every_config<T: PartialEq>(&self, fault: impl Fn(&'a Config) -> Option<T>) -> Option<T> {
        let mut faults = self.image.configs().map(fault);
        let first = faults.next()?;
        faults.all(|other| other == first).then_some(first)?
    }

    /// Whether a node would use its own copy, and not ask the registry.
    pub(crate) fn is_kept_on(&self, node: &Node) -> bool {
        let always = match self.container.image_pull_policy.as_str() {
            "" => {
                let Parts { tag, digest, .. } = Parts::of(&self.container.image);
                tag == Some("latest") || tag.or(digest).is_none()
            }
            policy => policy == "Always",
        };
        !always && node.status.images.has(&self.container.image)
    }

    /// Adds the reasons for which a node may run another image than the one that was read.
    pub(crate) fn unless_other(&self, finding: Finding, view: View) -> Finding {
        let pinned = format!("{}/{}@{}", self.reference.registry, self.reference.repository, self.image.digest);
        let is_short = Parts::of(&self.container.image).registry.is_none();
        let why = view.nodes().find_map(|node| {
            let name = node.name();
            if is_short && node.status.node_info.container_runtime_version.starts_with("cri-o") {
                return Some(format!("node {name} runs CRI-O, which may look for a short name in other registries"));
            }
            if self.image.digest.is_empty() || !self.is_kept_on(node) || node.status.images.has(&pinned) {
                return None;
            }
            Some(format!("node {name} has another image under this name, and would use that"))
        });
        finding.doubt(Doubt::Unseen, why)
    }

    /// The same, for a finding on its configuration, which was not read for every architecture.
    pub(crate) fn unless_other_config(&self, finding: Finding, view: View) -> Finding {
        let is_unread = |architecture: &&str| {
            let mut builds = self.image.builds.iter().filter(|build| build.platform.os != "windows");
            builds.any(|build| build.config.is_none() && ["", architecture].contains(&&*build.platform.architecture))
        };
        let usual = ["amd64", "arm64"].into_iter();
        let unread = usual.chain(view.nodes().filter_map(|node| node.labels().value(ARCH))).find(is_unread);
        let why = unread.map(|architecture| format!("its build for {architecture} was not read, and may differ"));
        self.unless_other(finding.doubt(Doubt::Unseen, why), view)
    }
}
