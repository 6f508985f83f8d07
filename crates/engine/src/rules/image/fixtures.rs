//! Facts about the image of `deployment("api", ..)`.

use foregate_testing::EditText;

use crate::rules::testing::object;

pub fn image(facts: &str) -> String {
    object("foregate.dev/v1", "Image", "'docker.io/library/api:latest'", facts)
}

/// An index with a build for each platform.
pub fn built_for(platforms: &[&str]) -> String {
    let build = |platform: &&str| format!("{{platform: {{os: {}'}}}}", platform.edit("/", ", architecture: '"));
    image(&format!(
        "digest: 'sha256:1', isIndex: true, builds: [{}]",
        Vec::from_iter(platforms.iter().map(build)).join(", ")
    ))
}

pub fn configured(config: &str) -> String {
    image(&format!(
        "digest: 'sha256:1', builds: [{{platform: {{os: linux, architecture: amd64}}, config: {{{config}}}}}]"
    ))
}
