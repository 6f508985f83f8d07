//! A histogram of atomics. The library's takes a lock, which every review would share.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use prometheus_client::encoding::{EncodeMetric, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;

/// In seconds.
const BOUNDS: [f64; 12] = [0.0001, 0.000_25, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, f64::INFINITY];

#[derive(Clone, Debug, Default)]
pub struct Latency(Arc<Counts>);

#[derive(Debug, Default)]
struct Counts {
    buckets: [AtomicU64; BOUNDS.len()],
    microseconds: AtomicU64,
}

impl Latency {
    pub(crate) fn observe(&self, took: Duration) {
        if let Some(bucket) = self.0.buckets.get(BOUNDS.partition_point(|bound| *bound < took.as_secs_f64())) {
            bucket.fetch_add(1, Relaxed);
            self.0.microseconds.fetch_add(took.as_micros().try_into().unwrap_or(0), Relaxed);
        }
    }
}

impl EncodeMetric for Latency {
    fn encode(&self, mut encoder: MetricEncoder) -> std::fmt::Result {
        let buckets: Vec<(f64, u64)> =
            BOUNDS.into_iter().zip(self.0.buckets.iter().map(|each| each.load(Relaxed))).collect();
        let sum = Duration::from_micros(self.0.microseconds.load(Relaxed)).as_secs_f64();
        encoder.encode_histogram::<NoLabelSet>(sum, buckets.iter().map(|(_, count)| count).sum(), &buckets, None)
    }

    fn metric_type(&self) -> MetricType {
        MetricType::Histogram
    }
}
