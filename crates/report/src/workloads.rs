//! The table with which `whatif` begins.

use foregate_engine::whatif::{Harm, Row};
use foregate_model::values::text::count;

use crate::Layout;
use crate::table::aligned;

const SHOWN: usize = 20;

pub fn table(rows: &[Row], layout: Layout) -> Vec<String> {
    if rows.is_empty() {
        return vec!["No workload is touched.".to_owned()];
    }
    let cells = |row: &Row| {
        vec![
            row.object.to_string(),
            row.ready_before.to_string(),
            row.ready_after.to_string(),
            row.harm.name().to_owned(),
            row.why.clone(),
        ]
    };
    let heading = ["WORKLOAD", "READY", "AFTER", "EFFECT", "WHY"].map(str::to_owned).to_vec();
    let (shown, rest) = rows.split_at(rows.len().min(SHOWN));
    let unharmed = rest.iter().filter(|row| row.harm == Harm::Moves).count();
    let more = if !rest.is_empty() {
        Some(format!(
            "and {}, of which {unharmed} only move; --format json lists them",
            count(rest.len(), "more workload")
        ))
    } else {
        None
    };
    aligned([heading].into_iter().chain(shown.iter().map(cells)).collect(), layout).into_iter().chain(more).collect()
}
