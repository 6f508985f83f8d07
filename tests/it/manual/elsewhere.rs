//! The manual's commands that cannot run within `cargo test`, and the scripts of `.ci/run` that run them.

use foregate_testing::top;

use crate::support::assert_says;

/// How a command begins, and the file that runs it.
const SCRIPTS: [(&str, &str); 3] =
    [("cargo install", "tests/pipelines.sh"), ("cargo test", ".ci/run"), ("scripts/release.sh", "tests/install.sh")];

/// Whether a script runs the command. Fails if that script lacks the command or one of its flags.
pub fn is_run_by_a_script(command: &str) -> bool {
    let Some((start, script)) = SCRIPTS.into_iter().find(|(start, _)| command.starts_with(start)) else { return false };
    let text = std::fs::read_to_string(top().join(script)).unwrap();
    let flags = command.split(' ').filter(|word| word.starts_with('-'));
    assert_says(&text, &Vec::from_iter(flags.chain([start])));
    if command.contains("--tag") {
        assert_says(command, &[concat!("--tag v", env!("CARGO_PKG_VERSION"), " ")]);
    }
    true
}

/// `tests/install.sh` installs the chart from a registry onto a node. Here Helm gets the same flags with the
/// repository's chart, in a dry run.
pub fn dry_run_of_install(command: &str) -> String {
    let chart = concat!("oci://REGISTRY/OWNER/foregate/charts/foregate --version ", env!("CARGO_PKG_VERSION"));
    assert_says(command, &[chart]);
    assert_says(include_str!("../install.rs"), &["oci://{RELEASE}/charts/foregate --version"]);
    command.replace(chart, &format!("'{}' --dry-run=client", top().join("deploy/chart").display()))
}
