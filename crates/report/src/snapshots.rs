//! Which snapshots a check used, and whether they are old.

use foregate_cluster::knowledge::Snapshot;
use foregate_model::values::text::printable;
use jiff::{SignedDuration, Timestamp};

use crate::Report;

const OLD: SignedDuration = SignedDuration::from_hours(7 * 24);

pub fn lines(report: &Report) -> Vec<String> {
    let line = |Snapshot { file, cluster, taken }: &Snapshot| match cluster.as_ref().zip(*taken) {
        Some((cluster, taken)) => {
            format!("Checked against {file}, a snapshot of {cluster} from {}.", taken.strftime("%F %H:%M UTC"))
        }
        None => format!("Checked against {file}, a snapshot that does not say its cluster or its time."),
    };
    report.snapshots.iter().map(|each| printable(line(each))).collect()
}

impl Report {
    pub fn old_snapshots(&self, now: Timestamp) -> Vec<String> {
        let warning = |snapshot: &Snapshot| {
            let days = Some(now.duration_since(snapshot.taken?)).filter(|age| *age > OLD)?.as_hours() / 24;
            Some(format!("the snapshot {} is {days} days old; take it again with `foregate snapshot`", snapshot.file))
        };
        self.snapshots.iter().filter_map(warning).collect()
    }
}
