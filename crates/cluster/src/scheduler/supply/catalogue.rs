//! EC2 instance types, and how much of each a pod can have.

use std::sync::LazyLock;

use foregate_model::kinds::node::INSTANCE_TYPE;
use foregate_model::{Quantity, Resources};

pub const ARCH: &str = "kubernetes.io/arch";
/// Karpenter's and Auto Mode's prefixes for the labels that describe an instance.
const PREFIXES: [&str; 2] = ["karpenter.k8s.aws/instance-", "eks.amazonaws.com/instance-"];

pub static INSTANCES: LazyLock<Vec<Instance>> =
    LazyLock::new(|| include_str!("instances.tsv").lines().filter_map(Instance::parse).collect());

/// What a label says about an instance, for those labels that the catalogue can answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attribute {
    Name,
    Arch,
    Family,
    Size,
    Category,
    Generation,
    Cpu,
    Memory,
    GpuName,
    GpuCount,
    GpuManufacturer,
}

impl Attribute {
    pub fn of_label(key: &str) -> Option<Self> {
        Some(match PREFIXES.iter().find_map(|prefix| key.strip_prefix(prefix)).unwrap_or(key) {
            INSTANCE_TYPE | "beta.kubernetes.io/instance-type" => Self::Name,
            ARCH | "beta.kubernetes.io/arch" => Self::Arch,
            bare if bare.len() == key.len() => return None,
            "family" => Self::Family,
            "size" => Self::Size,
            "category" => Self::Category,
            "generation" => Self::Generation,
            "cpu" => Self::Cpu,
            "memory" => Self::Memory,
            "gpu-name" => Self::GpuName,
            "gpu-count" => Self::GpuCount,
            "gpu-manufacturer" => Self::GpuManufacturer,
            _ => return None,
        })
    }
}

pub struct Instance {
    pub name: &'static str,
    /// In the order of `Attribute`.
    attributes: [Option<&'static str>; 11],
    vcpus: i64,
    memory_mib: i64,
    max_pods: i64,
    pub disk_gb: i64,
    gpus: i64,
    neuron_devices: i64,
    neuron_cores: i64,
}

/// How much of a machine the system is taken to keep for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reserve {
    /// The defaults of the EKS images, and Karpenter's estimate of the memory that the kernel never sees.
    Usual,
    /// As little as a real node with default settings has been seen to keep, with a margin.
    Least,
    /// The kubelet is configured, so the reserve is unknown.
    Nothing,
}

impl Instance {
    fn parse(line: &'static str) -> Option<Self> {
        let columns: Vec<&'static str> = line.split('\t').collect();
        let [name, arch, vcpus, memory, max_pods, disk, gpus, gpu_name, devices, cores] = *columns.as_slice() else {
            return None;
        };
        let (family, size) = name.split_once('.')?;
        let category = family.split(|c: char| !c.is_ascii_lowercase()).next();
        let generation = family.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
        let gpu = |value| if gpus != "0" { Some(value) } else { None };
        Some(Self {
            name,
            attributes: [
                Some(name),
                Some(arch),
                Some(family),
                Some(size),
                category,
                generation,
                Some(vcpus),
                Some(memory),
                gpu(gpu_name),
                gpu(gpus),
                gpu("nvidia"),
            ],
            vcpus: vcpus.parse().ok()?,
            memory_mib: memory.parse().ok()?,
            max_pods: max_pods.parse().ok()?,
            disk_gb: disk.parse().ok()?,
            gpus: gpus.parse().ok()?,
            neuron_devices: devices.parse().ok()?,
            neuron_cores: cores.parse().ok()?,
        })
    }

    pub fn attribute(&self, attribute: Attribute) -> Option<&'static str> {
        self.attributes.get(attribute as usize).copied().flatten()
    }

    /// The machine's nominal amount of a resource; `None` for one that does not depend on the type alone.
    pub fn capacity(&self, resource: &str) -> Option<Quantity> {
        Some(match resource {
            "cpu" => Quantity::from_units(self.vcpus),
            "memory" => Quantity::from_mebibytes(self.memory_mib),
            "nvidia.com/gpu" => Quantity::from_units(self.gpus),
            "aws.amazon.com/neuron" | "aws.amazon.com/neurondevice" => Quantity::from_units(self.neuron_devices),
            "aws.amazon.com/neuroncore" => Quantity::from_units(self.neuron_cores),
            _ => return None,
        })
    }

    pub fn allocatable(&self, resource: &str, reserve: Reserve) -> Option<Quantity> {
        let kept = match (resource, reserve) {
            (_, Reserve::Nothing) => Quantity::ZERO,
            // 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
            ("cpu", _) => Quantity::from_milli(
                (60 + 10 * (self.vcpus - 1).min(1)
                    + 5 * (self.vcpus - 2).clamp(0, 2)
                    + (self.vcpus - 4).max(0) * 5 / 2)
                    .into(),
            ),
            ("memory", Reserve::Usual) => {
                Quantity::from_mebibytes((self.memory_mib * 75 + 999) / 1000 + 255 + 11 * self.max_pods + 100)
            }
            ("memory", Reserve::Least) => Quantity::from_mebibytes(self.memory_mib / 100 + 255 + 100),
            _ => Quantity::ZERO,
        };
        Some((self.capacity(resource)? - kept).max(Quantity::ZERO))
    }

    /// Whether one such machine stays within a NodePool's limits, which count its whole capacity.
    pub fn is_within(&self, limits: &Resources) -> bool {
        limits.iter().all(|(resource, limit)| match (resource, self.capacity(resource)) {
            // Karpenter counts the memory that the kernel sees.
            ("memory", Some(nominal)) => nominal.milli() / 10 * 9 <= limit.milli(),
            ("nodes", _) => limit.is_positive(),
            (_, capacity) => capacity.is_none_or(|capacity| capacity <= *limit),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instance(name: &str) -> &'static Instance {
        INSTANCES.iter().find(|each| each.name == name).unwrap()
    }

    #[test]
    fn every_row_is_read() {
        assert_eq!(
            INSTANCES.len(),
            include_str!("instances.tsv").lines().filter(|line| !line.starts_with('#')).count()
        );
    }

    #[test]
    fn allocatable_matches_what_eks_nodes_report() {
        let offered = |name, resource| instance(name).allocatable(resource, Reserve::Usual).unwrap().of(resource);
        assert_eq!(
            ["m5.large", "m5.xlarge", "m5.2xlarge", "m5.4xlarge"].map(|name| offered(name, "cpu")),
            ["1930m", "3920m", "7910m", "15890m"]
        );
        assert_eq!(offered("m5.large", "memory"), "6903Mi");
        assert_eq!(offered("g5.12xlarge", "nvidia.com/gpu"), "4");
    }

    #[test]
    fn names_give_category_and_generation() {
        let label = |name, key: &str| {
            instance(name).attribute(Attribute::of_label(&format!("karpenter.k8s.aws/instance-{key}")).unwrap())
        };
        assert_eq!(
            [label("c7i-flex.large", "family"), label("inf2.xlarge", "category"), label("m6gd.large", "generation")],
            [Some("c7i-flex"), Some("inf"), Some("6")]
        );
    }
}
