//! Renders a chart with `helm template`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::chart_cache::Remote;
use super::private_copy::PrivateCopy;
use super::program::Failure;
use super::{Options, RenderError, RenderResult, chart_copy, kustomize, program};

pub const CHART_FILE: &str = "Chart.yaml";
const NAME_LIMIT: usize = 53;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Chart {
    Local(PathBuf),
    Remote(Remote),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Install {
    pub chart: Chart,
    pub release: String,
    pub namespace: String,
    /// The last wins. A relative one is in the chart, and is passed over if it is not.
    pub value_files: Vec<PathBuf>,
    /// These win over the files.
    pub values: Value,
    /// Each of these values is a file's text.
    pub file_values: Vec<(String, PathBuf)>,
    /// None of them names a file.
    pub flags: Vec<String>,
    /// The edits of each of Flux's post-renderers.
    pub post_renderers: Vec<Value>,
}

impl Install {
    pub fn new(chart: Chart, release: &str, namespace: &str) -> Self {
        let plain = release.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
        let release = plain.get(..NAME_LIMIT).unwrap_or(&plain).trim_matches(['-', '.']).to_owned();
        let namespace = namespace.to_owned();
        Self {
            chart,
            release,
            namespace,
            value_files: Vec::new(),
            values: json!({}),
            file_values: Vec::new(),
            flags: Vec::new(),
            post_renderers: Vec::new(),
        }
    }

    pub fn local(&self) -> Option<&Path> {
        if let Chart::Local(folder) = &self.chart { Some(folder) } else { None }
    }

    pub fn run(&self, options: &Options) -> RenderResult<String> {
        let mut private_copy = PrivateCopy::new(options.drafts)?;
        let bounds = options.checkout.bounds(self.local().unwrap_or(&options.checkout.top));
        let copy = Path::new("chart");
        chart_copy::copy(&self.chart, &bounds, copy, &mut private_copy, options)?;

        let mut flags = ["template", "--skip-tests", "--include-crds"].map(str::to_owned).to_vec();
        flags.push(format!("--namespace={}", self.namespace));
        flags.extend(options.kubernetes_version.map(|version| format!("--kube-version={version}")));
        flags.extend(self.flags.iter().cloned());
        for (number, file) in self.value_files.iter().enumerate() {
            let copied = if file.is_absolute() {
                private_copy.copy(file, Path::new(&format!("values-{number}.yaml")))?
            } else {
                private_copy.place(&copy.join(file))
            };
            if copied.exists() {
                // Helm reads this flag as CSV.
                flags.push(format!("--values=\"{}\"", copied.display().to_string().replace('"', "\"\"")));
            }
        }
        for (number, (name, file)) in self.file_values.iter().enumerate() {
            let copied = private_copy.copy(file, Path::new(&format!("value-{number}")))?;
            flags.push(format!("--set-file={name}={}", copied.display().to_string().replace(',', "\\,")));
        }
        flags.extend(["--values=-", "--", &self.release].map(str::to_owned));
        let mut arguments: Vec<OsString> = flags.into_iter().map(OsString::from).collect();
        arguments.push(private_copy.place(copy).into());
        let rendered =
            private_copy.run("helm", None, &arguments, &self.values.to_string()).map_err(|failure| match failure {
                Failure::Missing if self.local().is_some() => program::missing_helm().failure(),
                Failure::Missing => program::missing_helm(),
                // It may only lack what the cluster would give it, so this is no proof of a fault.
                Failure::Refused(complaint) => RenderError::new(
                    format!("`helm template` failed: {}", program::without_quotations(&complaint)),
                    "give it the values that it needs, and pipe `helm template` to `foregate check -`",
                ),
            })?;
        self.post_renderers.iter().try_fold(rendered, |text, edits| kustomize::patch(&text, edits))
    }
}
