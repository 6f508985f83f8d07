//! Rule ids and families, as users write them and as code refers to them.

use super::{FAMILIES, all};

pub fn family_of(id: &str) -> &str {
    id.split('/').next().unwrap_or(id)
}

/// Every rule id and family.
pub fn names() -> impl Iterator<Item = &'static str> {
    all().flat_map(|rule| [rule.id, family_of(rule.id)])
}

/// Whether a name is a rule's id or its family.
pub fn is_named(rule: &str, name: &str) -> bool {
    name == rule || name == family_of(rule)
}

/// Lists rule ids and families. The build fails if one of them does not exist.
macro_rules! rule_names {
    ($($name:literal),* $(,)?) => {{
        $(const _: () = assert!($crate::rules::exists($name), concat!("there is no rule or family ", $name));)*
        &[$($name),*]
    }};
}
pub(crate) use rule_names;

/// Whether a name is a rule's id or a family. A `const fn` cannot use iterators, so it has plain loops.
pub const fn exists(name: &str) -> bool {
    let mut families = FAMILIES;
    while let [family, other_families @ ..] = families {
        let mut rules = *family;
        while let [rule, other_rules @ ..] = rules {
            if let Some((start, rest)) = rule.id.as_bytes().split_at_checked(name.len())
                && is_equal(start, name.as_bytes())
                && matches!(rest, [] | [b'/', ..])
            {
                return true;
            }
            rules = other_rules;
        }
        families = other_families;
    }
    false
}

const fn is_equal(mut one: &[u8], mut other: &[u8]) -> bool {
    while let ([first, rest @ ..], [other_first, other_rest @ ..]) = (one, other) {
        if *first != *other_first {
            return false;
        }
        one = rest;
        other = other_rest;
    }
    one.is_empty() && other.is_empty()
}

#[cfg(test)]
mod tests {
    use super::exists;

    #[test]
    fn only_a_whole_id_or_family_exists() {
        assert!(exists("schedule/taint") && exists("schedule"));
        for name in ["schedule/", "schedule/tain", "taint", "sched", ""] {
            assert!(!exists(name), "{name}");
        }
    }
}
