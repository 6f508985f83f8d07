//! Holds the source to the boundaries that lie inside a crate, where the compiler cannot.

use std::path::PathBuf;

use foregate_testing::top;

/// Each file below a folder, with its product code and its test code.
fn sources(folder: &str) -> Vec<(PathBuf, String, String)> {
    let mut all = Vec::new();
    for entry in walkdir::WalkDir::new(top().join(folder)) {
        let path = entry.unwrap().into_path();
        if path.extension().is_none_or(|end| end != "rs") {
            continue;
        }
        let text = std::fs::read_to_string(&path).unwrap();
        let path = path.strip_prefix(top()).unwrap().to_owned();
        let is_test = ["test", "fixtures", "incomplete/proof"].iter().any(|word| path.to_str().unwrap().contains(word));
        let (code, tests) =
            if is_test { ("", &*text) } else { text.split_once("#[cfg(test)]\nmod tests {").unwrap_or((&text, "")) };
        all.push((path, code.to_owned(), tests.to_owned()));
    }
    assert!(!all.is_empty(), "{folder} has no source");
    all
}

#[test]
fn rules_and_analyses_read_the_cluster_only_through_a_view() {
    let mut files = [sources("crates/engine/src/rules"), sources("crates/engine/src/analysis")].concat();
    files.retain(|(_, code, _)| ["for_scheduler", "&Cluster", "'a Cluster"].iter().any(|word| code.contains(word)));
    let paths: Vec<_> = files.iter().map(|(path, ..)| path.to_str().unwrap()).collect();
    assert_eq!(paths, ["crates/engine/src/analysis/placement/scheduling.rs"]);
}

#[test]
fn no_analysis_uses_a_rule_and_no_family_uses_another() {
    for (path, code, _) in sources("crates/engine/src/analysis") {
        assert!(!code.contains("crate::rules"), "{path:?} uses the rules");
    }
    let families: Vec<&str> = foregate_engine::rules::names().filter(|name| !name.contains('/')).collect();
    for (path, code, _) in sources("crates/engine/src/rules") {
        let Some(own) = families.iter().find(|family| path.parent().unwrap().ends_with(family)) else { continue };
        for other in families.iter().filter(|other| *other != own) {
            assert!(!code.contains(&format!("rules::{other}::")), "{path:?} uses the family {other}");
        }
    }
}

#[test]
fn tests_edit_their_fixtures_with_a_function_that_can_fail() {
    let unchecked = [concat!(".rep", "lace(\""), concat!(".rep", "lacen(")];
    for (path, _, tests) in [sources("crates"), sources("tests")].concat() {
        assert!(!unchecked.iter().any(|call| tests.contains(call)), "{path:?} should use `EditText`");
    }
}
