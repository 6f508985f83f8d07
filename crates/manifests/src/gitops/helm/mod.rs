//! Renders a chart with `helm template`.

mod chart_keys;
pub(super) mod failure;
mod needed_values;
pub mod switches;
mod unused_values;
pub mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use foregate_model::kinds::source_fault::SourceFaultKind;
use serde_json::{Value, json};

pub use self::unused_values::UnusedValue;
use self::values::Parameter;
use super::chart_cache::Remote;
use super::chart_copy::LeftOut;
use super::private_copy::PrivateCopy;
use super::program::Failure;
use super::recipe::Output;
use super::target::Target;
use super::{Options, RenderError, RenderResult, chart_copy, kustomize, merge};
use crate::{single_value, split};

pub const CHART_FILE: &str = "Chart.yaml";
pub const DEFAULTS_FILE: &str = "values.yaml";
pub const NAME_LIMIT: usize = 53;
pub const NAME_ITS_VALUES: &str = "name its values under `roots` in .foregate.yaml";
/// Where the private copy has the chart.
const CHART: &str = "chart";

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Chart {
    Local(PathBuf),
    Remote(Remote),
}

impl Chart {
    pub fn in_any_version(&self) -> Self {
        match self {
            Self::Local(_) => self.clone(),
            Self::Remote(remote) => Self::Remote(remote.without_version()),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Install {
    pub chart: Chart,
    pub release: String,
    pub namespace: String,
    /// If there are any, they take the place of the chart's own `values.yaml`.
    pub default_files: Vec<PathBuf>,
    /// The last wins. Here and in `default_files`, a relative one is in the chart.
    pub value_files: Vec<PathBuf>,
    /// A relative file that the chart lacks is passed over.
    pub ignores_missing_files: bool,
    /// These win over the files.
    pub values: Value,
    pub parameters: Vec<Parameter>,
    /// Each of these values is a file's text.
    pub file_values: Vec<(String, PathBuf)>,
    /// None of them names a file.
    pub flags: Vec<String>,
    /// The edits of each of Flux's post-renderers.
    pub post_renderers: Vec<Value>,
    pub post_renderers_see_hooks: bool,
    pub target: Target,
    /// Whoever deploys it may give it more values than these.
    pub may_lack_values: bool,
    /// Whoever deploys it lets the chart's `lookup` read the cluster.
    pub can_look_up: bool,
}

/// A valid name for a release, for where the real one is not known.
pub fn release_name(like: &str) -> String {
    let plain = like.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let name = plain.get(..NAME_LIMIT).unwrap_or(&plain).trim_matches(['-', '.']);
    if name.is_empty() { "release".to_owned() } else { name.to_owned() }
}

impl Install {
    pub fn new(chart: Chart, release: &str, namespace: &str) -> Self {
        let is_unfinished = release.is_empty() || foregate_model::values::placeholder::is_in(release);
        Self {
            chart,
            release: if is_unfinished { release_name(release) } else { release.to_owned() },
            namespace: namespace.to_owned(),
            default_files: Vec::new(),
            value_files: Vec::new(),
            ignores_missing_files: false,
            values: json!({}),
            parameters: Vec::new(),
            file_values: Vec::new(),
            flags: Vec::new(),
            post_renderers: Vec::new(),
            post_renderers_see_hooks: true,
            target: Target::default(),
            may_lack_values: false,
            can_look_up: true,
        }
    }

    pub fn local(&self) -> Option<&Path> {
        if let Chart::Local(folder) = &self.chart { Some(folder) } else { None }
    }

    /// The files of values that are in the repository. The last wins.
    pub fn own_value_files(&self) -> impl DoubleEndedIterator<Item = &PathBuf> + Clone {
        self.default_files.iter().chain(&self.value_files).filter(|file| file.is_absolute())
    }

    /// The values of some files, with its inline values and its parameters laid over them.
    pub fn values_over<'a>(&self, files: impl Iterator<Item = &'a PathBuf>) -> Value {
        let mut all = json!({});
        for file in files {
            merge(&mut all, values::read(file));
        }
        merge(&mut all, self.values.clone());
        for values in self.parameters.iter().filter_map(Parameter::as_values) {
            merge(&mut all, values);
        }
        all
    }

    pub fn run(&self, options: &Options) -> RenderResult<Output> {
        let staged = Staged::of(self, options)?;
        let mut output = needed_values::render(&staged, options.checkout)?;
        if output.needed_values.is_empty() {
            output.unused_values = unused_values::find(&staged, &output.text);
        }
        output.left_out = staged.left_out.into_iter().map(|each| each.error).collect();
        // A patch for an object of a subchart would find none.
        output.text = match self.post_rendered(std::mem::take(&mut output.text)) {
            Err(error) => return Err(output.left_out.into_iter().next().unwrap_or(error)),
            Ok(text) => text,
        };
        Ok(output)
    }

    fn post_rendered(&self, rendered: String) -> RenderResult<String> {
        if self.post_renderers.is_empty() {
            return Ok(rendered);
        }
        let mut hooks = String::new();
        let mut others = String::new();
        for document in split::documents(&rendered, 0).into_iter().filter_map(|range| rendered.get(range)) {
            let is_hook =
                || single_value(document).is_ok_and(|it| it["metadata"]["annotations"]["helm.sh/hook"].is_string());
            let part = if !self.post_renderers_see_hooks && is_hook() { &mut hooks } else { &mut others };
            part.extend(["\n---\n", document]);
        }
        Ok(self.post_renderers.iter().try_fold(others, |text, edits| kustomize::patch(&text, edits))? + &hooks)
    }
}

/// An install whose files are in a private copy.
struct Staged<'a> {
    install: &'a Install,
    private_copy: PrivateCopy<'a>,
    /// Each as the install names it, with its copy.
    value_files: Vec<(&'a Path, PathBuf)>,
    /// Those that every run gets.
    flags: Vec<String>,
    left_out: Vec<LeftOut>,
}

impl<'a> Staged<'a> {
    fn of(install: &'a Install, options: &Options<'a>) -> RenderResult<Self> {
        let mut private_copy = PrivateCopy::new(options.drafts)?;
        let bounds = options.checkout.bounds(install.local().unwrap_or(&options.checkout.top));
        let left_out = chart_copy::copy(&install.chart, &bounds, Path::new(CHART), &mut private_copy, options)?;

        let mut flags = ["template", "--skip-tests", "--include-crds"].map(str::to_owned).to_vec();
        flags.push(format!("--namespace={}", install.namespace));
        flags.extend(install.target.kubernetes_version.as_ref().map(|version| format!("--kube-version={version}")));
        // One argument can be only so long.
        flags
            .extend(install.target.api_versions().chunks(100).map(|some| format!("--api-versions={}", some.join(","))));
        flags.extend(install.flags.iter().cloned());
        for (number, (name, file)) in install.file_values.iter().enumerate() {
            let copied = private_copy.copy(file, Path::new(&format!("value-{number}")))?;
            flags.push(format!("--set-file={name}={}", copied.display().to_string().replace(',', "\\,")));
        }
        let mut staged = Self { install, private_copy, value_files: Vec::new(), flags, left_out };
        staged.value_files = staged.copies(&install.value_files, "values")?;
        if !install.default_files.is_empty() {
            let mut defaults = json!({});
            for (file, copy) in staged.copies(&install.default_files, "defaults")? {
                merge(&mut defaults, failure::values_in(file, &copy, options.checkout)?);
            }
            staged.replace_defaults(&defaults)?;
        }
        Ok(staged)
    }

    fn copies(&mut self, files: &'a [PathBuf], stem: &str) -> RenderResult<Vec<(&'a Path, PathBuf)>> {
        let mut copies = Vec::new();
        for (number, file) in files.iter().enumerate() {
            let copy = if file.is_absolute() {
                self.private_copy.copy(file, Path::new(&format!("{stem}-{number}.yaml")))?
            } else {
                self.chart().join(file)
            };
            if copy.is_file() {
                copies.push((file.as_path(), copy));
            } else if !self.install.ignores_missing_files {
                let name = file.display().to_string();
                let error = RenderError::new(format!("its chart has no file {name}"), "correct the value file's path");
                return Err(error.fault(SourceFaultKind::Path).key(name));
            }
        }
        Ok(copies)
    }

    fn chart(&self) -> PathBuf {
        self.private_copy.place(Path::new(CHART))
    }

    fn replace_defaults(&self, defaults: &Value) -> RenderResult<PathBuf> {
        let text = super::kustomization::to_text(defaults);
        self.private_copy.replace(&Path::new(CHART).join(DEFAULTS_FILE), text.as_bytes())
    }

    fn template(&self, files: &[&Path], values: &Value, parameters: &[Parameter]) -> Result<String, Failure> {
        let mut flags = self.flags.clone();
        // Helm reads this flag as CSV.
        flags.extend(
            files.iter().map(|file| format!("--values=\"{}\"", file.display().to_string().replace('"', "\"\""))),
        );
        flags.extend(parameters.iter().map(Parameter::flag));
        flags.extend(["--values=-", "--", &self.install.release].map(str::to_owned));
        let mut arguments: Vec<OsString> = flags.into_iter().map(OsString::from).collect();
        arguments.push(self.chart().into());
        self.private_copy.run("helm", None, &arguments, &super::kustomization::to_text(values))
    }

    /// A placeholder among its values is one that Flux or a pipeline will replace.
    fn may_lack_values(&self) -> bool {
        self.install.may_lack_values || !self.left_out.is_empty() || self.given_values().to_string().contains("${")
    }

    /// All that the install gives the chart, but for parameters that reach into lists.
    fn given_values(&self) -> Value {
        self.install.values_over(self.value_files.iter().map(|(_, copy)| copy))
    }
}
