//! The sizes in which Fargate comes. GB is read as GiB, which is the lenient reading.

use std::fmt;

use foregate_model::Quantity;

use crate::analysis::pods::Pods;

/// What Fargate adds to a pod's memory for the kubelet and its like.
pub const OVERHEAD: Quantity = Quantity::from_mebibytes(256);

/// Thousandths of a vCPU, then the least memory, the most and the step between, in MiB.
const ROWS: [(i128, i64, i64, usize); 8] = [
    (250, 512, 1024, 512),
    (250, 2048, 2048, 1024),
    (500, 1024, 4096, 1024),
    (1000, 2048, 8192, 1024),
    (2000, 4096, 16_384, 1024),
    (4000, 8192, 30_720, 1024),
    (8000, 16_384, 61_440, 4096),
    (16_000, 32_768, 122_880, 8192),
];

#[derive(Clone, Copy)]
pub struct Size {
    pub cpu: Quantity,
    pub memory: Quantity,
}

impl Size {
    pub const LARGEST: Self = Self { cpu: Quantity::from_units(16), memory: Quantity::from_mebibytes(122_880) };

    pub fn smallest_for(cpu: Quantity, memory: Quantity) -> Option<Self> {
        let mut all = ROWS.into_iter().flat_map(|(milli, least, most, step)| {
            (least..=most)
                .step_by(step)
                .map(move |memory| Self { cpu: Quantity::from_milli(milli), memory: Quantity::from_mebibytes(memory) })
        });
        all.find(|size| size.cpu >= cpu && size.memory >= memory)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} vCPU and {} GB",
            self.cpu.milli() as f64 / 1000.0,
            self.memory.units() as f64 / f64::from(1 << 30)
        )
    }
}

/// The larger of the containers' sum and the largest init container. How Fargate counts sidecars is not documented.
pub fn request(pods: &Pods, resource: &str) -> Quantity {
    let amounts = || pods.pending_pod().containers.iter().map(|each| each.requests.amount(resource));
    let running = amounts().take(pods.spec.containers.len()).fold(Quantity::ZERO, |sum, each| sum + each);
    amounts().fold(running, Quantity::max)
}
