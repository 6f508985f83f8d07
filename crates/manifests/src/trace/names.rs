//! Finds the name that a person wrote for an object that kustomize has renamed.

use super::fragment::Fragment;

/// That of the hash which a generator appends, with its dash.
const HASH_LENGTH: usize = 11;

/// A rendered name without the prefixes, the suffixes and the hash that the kustomizations give it.
pub fn as_written<'a>(fragments: &[Fragment], rendered: &'a str) -> &'a str {
    let unhashed = rendered.get(..rendered.len().saturating_sub(HASH_LENGTH)).unwrap_or_default();
    let generated = without_affixes(fragments, unhashed);
    let generates_it = |fragment: &Fragment| {
        let lists = ["configMapGenerator", "secretGenerator"].map(|key| fragment.value[key].as_array());
        lists.into_iter().flatten().flatten().any(|generator| generator["name"] == generated)
    };
    if rendered[unhashed.len()..].starts_with('-') && fragments.iter().any(generates_it) {
        return generated;
    }
    without_affixes(fragments, rendered)
}

/// The outermost kustomization comes first, and it added its prefix last.
fn without_affixes<'a>(fragments: &[Fragment], mut name: &'a str) -> &'a str {
    for fragment in fragments {
        let [prefix, suffix] = ["namePrefix", "nameSuffix"].map(|key| fragment.value[key].as_str().unwrap_or_default());
        name = name.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix)).unwrap_or(name);
    }
    name
}
