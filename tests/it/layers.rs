//! Holds the source to the layers that `docs/development.md` draws.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What each part of `src/` may use, besides what those parts may use in turn.
const MAY_USE: &[(&str, &[&str])] = &[
    ("model", &[]),
    ("cluster", &["model"]),
    ("scheduler", &["cluster"]),
    ("analysis", &["scheduler"]),
    ("rules", &["analysis"]),
    ("engine", &["rules"]),
    ("sources", &["cluster"]),
    ("report", &["engine", "sources"]),
    ("rewrite", &["engine", "sources"]),
    ("server", &["report"]),
    ("cli", &["server", "rewrite"]),
];

fn may_use(part: &str, other: &str) -> bool {
    let (_, below) = MAY_USE.iter().find(|(name, _)| *name == part).unwrap_or_else(|| panic!("{part} has no layer"));
    part == other || below.iter().any(|lower| may_use(lower, other))
}

/// The code of each module, such as `rules::alb::path`, without its tests.
fn modules() -> BTreeMap<String, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let module = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).ok()?.to_str()?.strip_suffix(".rs")?.trim_end_matches("/mod");
        let is_test = ["test", "fixtures", "robustness", "bin/kubectl"].iter().any(|word| name.contains(word));
        let text = std::fs::read_to_string(&path).unwrap();
        let code = ["#[cfg(test)]\nmod tests", "#[cfg(test)]\nimpl"]
            .iter()
            .fold(&*text, |code, start| code.split_once(start).map_or(code, |(before, _)| before));
        (!is_test).then(|| (name.replace('/', "::"), code.to_owned()))
    };
    files.filter_map(module).collect()
}

/// The other modules that each module names.
fn imports() -> BTreeMap<String, BTreeSet<String>> {
    let modules = modules();
    let of = |module: &str, code: &str| {
        let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
        let mut paths = Vec::new();
        for (start, base) in [("crate::", ""), ("super::", parent)] {
            for rest in code.split(start).skip(1) {
                let (path, rest) =
                    rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap());
                let group = rest.strip_prefix('{').and_then(|rest| rest.split('}').next()).unwrap_or_default();
                paths.extend(group.split(',').map(|name| format!("{base}::{path}{}", name.trim())));
            }
        }
        let home = |path: &String| {
            let holds =
                |module: &&String| format!("{}::", path.trim_start_matches(':')).starts_with(&format!("{module}::"));
            modules.keys().filter(holds).max_by_key(|module| module.len()).cloned()
        };
        paths.iter().filter_map(home).filter(|other| other != module).collect()
    };
    modules.iter().map(|(module, code)| (module.clone(), of(module, code))).collect()
}

fn part(module: &str, depth: usize) -> Option<&str> {
    module.split("::").nth(depth)
}

#[test]
fn each_part_uses_only_those_below_it() {
    let imports = imports();
    assert!(imports["rules::schedule::too_large"].contains("scheduler::reason"));
    for (module, others) in &imports {
        for other in others {
            assert!(may_use(part(module, 0).unwrap(), part(other, 0).unwrap()), "{module} may not use {other}");
        }
    }
}

#[test]
fn no_family_uses_another() {
    let family = |module| part(module, 1).filter(|_| part(module, 0) == Some("rules") && part(module, 2).is_some());
    let imports = imports();
    for (module, others) in &imports {
        for other in others.iter().filter(|other| family(other).is_some()) {
            assert!(family(module).is_none_or(|own| Some(own) == family(other)), "{module} may not use {other}");
        }
    }
}

#[test]
fn the_scheduler_the_analyses_and_the_families_have_no_cycles() {
    let mut left = imports();
    left.retain(|module, _| matches!(part(module, 0), Some("scheduler" | "analysis")) || module.starts_with("rules::"));
    // What imports nothing that is left cannot be in a cycle.
    while let Some(leaf) = left.keys().find(|module| left[*module].iter().all(|other| !left.contains_key(other))) {
        left.remove(&leaf.clone());
    }
    assert_eq!(left.keys().collect::<Vec<_>>(), Vec::<&String>::new());
}

#[test]
fn rules_and_analyses_read_the_cluster_only_through_a_view() {
    let names_it = |code: &str| {
        let mut words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| word == "for_scheduler") || code.contains("&Cluster") || code.contains("'a Cluster")
    };
    let mut modules = modules();
    modules.retain(|module, code| matches!(part(module, 0), Some("rules" | "analysis")) && names_it(code));
    assert_eq!(modules.keys().collect::<Vec<_>>(), ["analysis::placement::scheduling"]);
}
