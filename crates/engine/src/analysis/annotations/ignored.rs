//! Findings about annotations that the controller passes over in silence.

use foregate_model::values::text::{closest, nearest};
use foregate_model::{FieldPath, Finding};

pub fn ignored(key: &str, why: impl std::fmt::Display) -> Finding {
    Finding::suspect(FieldPath::annotation(key), format!("will ignore {key}: {why}"))
        .about_key()
        .note("ignored")
        .fix("remove the annotation")
}

/// A finding for a name that is not among `names`, with the one that was probably meant.
pub fn unknown<'a>(key: &str, prefix: &str, name: &str, names: impl Iterator<Item = &'a str> + Clone) -> Finding {
    // For `action.NAME` and its like, only the first word can be wrong.
    let by_stem = name.split_once('.').and_then(|(stem, rest)| {
        Some([nearest(stem, names.clone().filter(|each| each.ends_with('.')))?, rest].concat())
    });
    let similar = || closest(name, names.clone()).filter(|each| strsim::sorensen_dice(name, each) > 0.65);
    match by_stem.or_else(|| nearest(name, names.clone()).or_else(similar).map(str::to_owned)) {
        Some(meant) => ignored(key, format!("there is no such annotation; did you mean {meant}?"))
            .fix(format!("rename it to {prefix}{meant}")),
        None => ignored(key, "there is no such annotation"),
    }
}
