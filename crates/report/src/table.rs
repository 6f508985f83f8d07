//! Columns of text.

use foregate_model::values::text::printable;

use crate::Layout;

/// A longer cell does not widen its column.
const WIDEST: usize = 64;
/// With less room than this, a last cell that does not fit goes below its row.
const ROOM_TO_WRAP: usize = 36;

/// Only the last column is fitted to the terminal, so sentences belong there.
pub fn aligned(rows: Vec<Vec<String>>, layout: Layout) -> Vec<String> {
    let width =
        |at: usize| rows.iter().filter_map(|row| row.get(at)).map(|cell| cell.chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(|at| width(at).min(WIDEST)).collect();
    let line = |row: &Vec<String>| {
        let Some((last, cells)) = row.split_last() else { return String::new() };
        let start: String =
            cells.iter().zip(&widths).map(|(cell, width)| format!("{:width$}  ", printable(cell))).collect();
        let last = printable(last);
        let margin = start.chars().count();
        let room = layout.width.map_or(usize::MAX, |width| width.saturating_sub(margin));
        if last.chars().count() <= room {
            (start + &last).trim_end().to_owned()
        } else if room >= ROOM_TO_WRAP {
            layout.paragraph(&last, &start, &" ".repeat(margin))
        } else {
            format!("{}\n{}", start.trim_end(), layout.paragraph(&last, "    ", "    "))
        }
    };
    rows.iter().map(line).collect()
}
