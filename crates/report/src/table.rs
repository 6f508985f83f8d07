//! Columns of text.

use foregate_model::values::text::printable;

/// A longer cell does not widen its column.
const WIDEST: usize = 64;

pub fn aligned(rows: Vec<Vec<String>>) -> Vec<String> {
    let width =
        |at: usize| rows.iter().filter_map(|row| row.get(at)).map(|cell| cell.chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(|at| width(at).min(WIDEST)).collect();
    let line = |row: &Vec<String>| {
        let padded: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}  ", printable(cell))).collect();
        padded.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
