//! The rules' own documentation, for `rules`, `explain` and the pages under `docs/rules`.

use crate::rules::{self, Rule};

/// One line for each rule.
pub fn table() -> String {
    let width = rules::all().map(|rule| rule.id.len()).max().unwrap_or(0);
    rules::all().map(|rule| format!("{:width$}  {}\n", rule.id, rule.summary)).collect()
}

pub fn section(rule: &Rule) -> String {
    format!("## {}\n\n{}.\n\n{}\n", rule.id, rule.summary, rule.documentation)
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};
    use std::path::Path;

    use super::*;

    #[test]
    fn the_pages_are_current() {
        let mut pages: BTreeMap<&str, String> = BTreeMap::new();
        for rule in rules::all() {
            let family = rules::family_of(rule.id);
            let head =
                || format!("# `{family}` rules\n\n<!-- Generated from src/rules by scripts/update-generated.sh. -->\n");
            pages.entry(family).or_insert_with(head).push_str(&format!("\n{}", section(rule)));
        }
        for (family, page) in pages {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("docs/rules/{family}.md"));
            if std::env::var_os("UPDATE").is_some() {
                std::fs::write(&path, &page).unwrap();
            }
            assert!(
                std::fs::read_to_string(&path).is_ok_and(|stored| stored == page),
                "{path:?} is stale; run scripts/update-generated.sh"
            );
        }
    }

    #[test]
    fn ids_are_unique_and_in_known_families() {
        let families = "service ingress alb nlb schedule resources rollout quota reference probe fargate node aws";
        assert!(rules::all().all(|rule| families.split(' ').any(|family| rule.id.starts_with(&format!("{family}/")))));
        assert_eq!(rules::all().map(|rule| rule.id).collect::<BTreeSet<_>>().len(), rules::all().count());
    }
}
