//! Runs the private readers of other programs' text on any input, for a property test and the fuzzer.

use std::io::Write;
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::complaint::{self, PrivateValues};
use super::limits::Limits;
use super::substitution::Variables;
use super::{helm, helmfile, kustomize_failure, remote_base, set_templates, terraform};
use crate::helm_record;

const SECRET: &str = "hunter2-Zq9";

/// Panics if one of their promises is broken.
pub fn renderers(text: &str) {
    complaints(text);
    helmfile::build::paths_included(text);
    assert_eq!(helmfile::build::without_hooks_and_secrets(text).lines().count(), text.lines().count());
    terraform::deployments(Path::new("main.tf"), text);
    for line in text.lines() {
        remote_base::is_remote(line);
    }
    let limits = Limits::default();
    let variables = Variables { known: [("NAME".to_owned(), "é".to_owned())].into(), are_incomplete: false };
    if let Ok(replaced) = variables.substitute(text, &limits.variables) {
        assert!(text.contains("${") || replaced == text);
    }
    set_templates::replace_names(text, &set_templates::flat(&json!({"NAME": "é"})), &limits.generators);
    release_record(text);
}

fn complaints(text: &str) {
    let mut private = PrivateValues::default();
    private.add_secret(SECRET);
    // The input's own words stand for values that overlap each other, and the text.
    private.add_values("value", &json!(Vec::from_iter(text.split(' ').take(4))));
    let shown = complaint::without_secrets(&format!("{SECRET} {text}"), private);
    assert!(!shown.contains('\n') && !shown.starts_with(SECRET), "{shown}");
    complaint::line_named(text);
    assert!(helm::failure::templates_named(text).all(|(path, _)| !path.contains("..")));
    kustomize_failure::absent_target(text);
    kustomize_failure::of_post_renderer(text, text);
}

fn release_record(manifest: &str) {
    helm_record::objects(&json!({"data": {"release": BASE64_STANDARD.encode(manifest)}}), false);
    let mut packer = GzEncoder::new(Vec::new(), Compression::none());
    let written = packer.write_all(json!({"manifest": manifest}).to_string().as_bytes());
    let packed = written.and_then(|()| packer.finish()).unwrap_or_default();
    assert!(helm_record::objects(&json!({"data": {"release": BASE64_STANDARD.encode(packed)}}), false).is_some());
}

#[cfg(test)]
mod tests {
    use foregate_testing::spliced;

    #[test]
    fn the_readers_survive_damaged_text() {
        spliced(include_str!("exercise.txt"), 1_000).for_each(|text| super::renderers(&text));
    }
}
