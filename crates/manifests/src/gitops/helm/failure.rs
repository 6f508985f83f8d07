//! Says why `helm template` failed, whose fault that is, and which line to edit.

use std::path::{Path, PathBuf};

use foregate_model::kinds::source_fault::SourceFaultKind;
use foregate_model::values::placeholder;
use serde_json::{Value, json};

use super::chart_keys::ChartKeys;
use super::{CHART_FILE, Chart, DEFAULTS_FILE, NAME_ITS_VALUES, Staged, values};
use crate::gitops::checkout::Checkout;
use crate::gitops::complaint::{self, PrivateValues, line_named};
use crate::gitops::error::Certainty;
use crate::gitops::program::{self, Failure};
use crate::gitops::{RenderError, RenderResult, scan};
use crate::single_value;

const PIPE: &str = "pipe `helm template` with all that it needs to `foregate check -`";

/// What Helm's complaint is about.
#[derive(Clone, Copy, PartialEq)]
enum Topic {
    /// A template, a values file or `Chart.yaml` that cannot be parsed, whatever the values are.
    Syntax,
    /// The chart demands a value, with `required`, `fail` or its schema.
    Demand,
    /// The chart wants another version of Kubernetes, or a dependency that is not at hand.
    Surroundings,
    Other,
}

fn topic_of(complaint: &str) -> Topic {
    let has = |signs: &[&str]| signs.iter().any(|sign| complaint.contains(sign));
    if has(&["requires kubeVersion", "missing in charts/ directory"]) {
        Topic::Surroundings
    } else if has(&["Error: parse error", "Error: failed to parse", "Error: cannot load", "Error: validation:"]) {
        Topic::Syntax
    } else if has(&["execution error at", "missing propert", "minLength", " is required", "got null"]) {
        Topic::Demand
    } else {
        Topic::Other
    }
}

pub(super) fn explained(failure: Failure, staged: &Staged, checkout: &Checkout) -> RenderError {
    let install = staged.install;
    let complaint = match failure {
        Failure::Missing if install.local().is_some() => return program::missing_helm().failure(),
        Failure::Missing => return program::missing_helm(),
        Failure::Refused(complaint) => complaint,
    };
    let given = staged.given_values();
    let topic = topic_of(&complaint);
    let line = line_to_edit(&complaint, topic, staged);
    let why = format!("`helm template` fails: {}", safe_to_print(&complaint, &given, staged, checkout));
    if !complaint::is_about_its_input(&complaint) {
        let error = RenderError::new(why, "cure that, or leave it out with --exclude");
        return if install.local().is_some() { error.failure() } else { error };
    }
    if topic == Topic::Surroundings {
        return RenderError::new(why, PIPE);
    }
    let may_lack_values = staged.may_lack_values();
    // What a dependency defines is not there.
    if let Some(left_out) =
        staged.left_out.first().filter(|_| complaint.contains("no template") || complaint.contains(".Subcharts"))
    {
        return left_out.error.clone();
    }
    if topic != Topic::Syntax && may_need_a_cluster(&complaint, staged) {
        return RenderError::new(why, "give the check a cluster, whose APIs the chart may ask for");
    }
    if topic == Topic::Demand && may_lack_values {
        return RenderError::new(format!("it needs values: {why}"), NAME_ITS_VALUES);
    }
    let is_template = |file: &Path| !file.iter().any(|part| part == "templates") && is_unfinished(file);
    if topic == Topic::Syntax && may_lack_values && line.as_ref().is_some_and(|(file, _)| is_template(file)) {
        return RenderError::new(why, PIPE);
    }
    let is_sure = topic == Topic::Syntax || !may_lack_values;
    let fix = match topic {
        Topic::Syntax => "correct the file at this line".to_owned(),
        Topic::Demand => "give the chart the value that it asks for".to_owned(),
        _ if is_sure => "correct the template, or the value that it reads".to_owned(),
        _ => format!("correct the template or the value; if the chart only lacks values, {NAME_ITS_VALUES}"),
    };
    let mut error = RenderError::new(why, fix)
        .fault(SourceFaultKind::Render)
        .at_most(if is_sure { Certainty::Certain } else { Certainty::Possible })
        .evidence(format!("to see it: {}", command(staged, checkout)));
    error.details.line = line;
    error
}

/// Whether a file is another tool's template, which is no YAML until that has run.
fn is_unfinished(file: &Path) -> bool {
    crate::text::read(file).is_ok_and(|text| scan::is_template(&text) || placeholder::is_in(&text))
}

/// Whether the template that failed asks the cluster something that only a real one can answer.
fn may_need_a_cluster(complaint: &str, staged: &Staged) -> bool {
    let install = staged.install;
    let keys = ChartKeys::read(&staged.chart());
    let asks = |text: &str| {
        install.can_look_up && text.contains("lookup ")
            || install.target.custom_apis.is_none()
                && text.contains(".APIVersions")
                && complaint.contains("execution error")
    };
    templates_named(complaint).any(|(path, _)| keys.template(path).is_some_and(asks))
}

/// Each `CHART/templates/FILE:LINE` in a complaint, without the chart's name.
pub fn templates_named(complaint: &str) -> impl DoubleEndedIterator<Item = (&str, Option<usize>)> {
    let words = complaint.split(|c: char| c.is_whitespace() || "()\"".contains(c));
    words.filter(|word| word.contains("/templates/") && !word.contains("..")).filter_map(|word| {
        let mut parts = word.split_once('/')?.1.split(':');
        Some((parts.next()?, parts.next().and_then(|line| line.parse().ok())))
    })
}

fn line_to_edit(complaint: &str, topic: Topic, staged: &Staged) -> Option<(PathBuf, usize)> {
    let is_named =
        |copy: &Path| copy.file_name().is_some_and(|name| complaint.contains(&format!("/{}:", name.display())));
    let line = line_named(complaint).unwrap_or(1);
    let unparsed = staged.value_files.iter().find(|(file, copy)| file.is_absolute() && is_named(copy));
    if let Some((file, _)) = unparsed.filter(|_| topic == Topic::Syntax) {
        return Some((file.to_path_buf(), line));
    }
    let chart = staged.install.local()?;
    if complaint.contains("cannot load values.yaml") {
        return Some((chart.join(DEFAULTS_FILE), line));
    }
    // The last one is the innermost, and a line of Helm's output is no line of the template.
    let own: Vec<_> = templates_named(complaint).filter(|(path, _)| chart.join(path).is_file()).collect();
    match own.iter().rfind(|(_, line)| line.is_some()).or(own.last()) {
        Some((path, line)) => Some((chart.join(path), line.unwrap_or(1))),
        None if topic == Topic::Syntax => Some((chart.join(CHART_FILE), line)),
        None => None,
    }
}

fn safe_to_print(complaint: &str, given: &Value, staged: &Staged, checkout: &Checkout) -> String {
    let mut private = PrivateValues::default();
    private.add_values("", given);
    private.add_values("", &values::read(&staged.chart().join(DEFAULTS_FILE)));
    for parameter in staged.install.parameters.iter().filter(|each| each.as_values().is_none()) {
        private.add_values("value", &parameter.value.as_str().into());
    }
    let mut complaint = complaint.to_owned();
    for (file, copy) in staged.value_files.iter().filter(|(file, _)| file.is_absolute()) {
        let name = format!("/{}", copy.file_name().unwrap_or_default().display());
        complaint = complaint.replace(&format!(" {name}"), &format!(" {}", checkout.as_typed(file).display()));
    }
    complaint::without_secrets(&complaint, private)
}

/// The same rendering, as a person would ask for it.
fn command(staged: &Staged, checkout: &Checkout) -> String {
    let install = staged.install;
    let chart = match &install.chart {
        Chart::Local(folder) => checkout.as_typed(folder).display().to_string(),
        Chart::Remote(remote) => remote.as_arguments(),
    };
    let mut words = vec![format!("helm template {} {chart} --namespace {}", install.release, install.namespace)];
    words.extend(install.own_value_files().map(|file| format!("--values {}", checkout.as_typed(file).display())));
    words.extend(install.parameters.iter().map(|parameter| format!("--set {}=VALUE", parameter.name)));
    if install.values != json!({}) {
        words.push("--values INLINE, where INLINE is a file with its inline values".to_owned());
    }
    words.join(" ")
}

/// The values in the copy of a file that Helm itself is not given.
pub(super) fn values_in(file: &Path, copy: &Path, checkout: &Checkout) -> RenderResult<Value> {
    match crate::text::read(copy).and_then(|text| single_value(&text)) {
        Ok(values) => Ok(if values.is_object() { values } else { json!({}) }),
        Err(error) => {
            let why = format!("{} is not YAML: {error}", checkout.as_typed(file).display());
            let line = line_named(&error.to_string()).unwrap_or(1);
            let error = RenderError::new(why, "correct the file at this line").fault(SourceFaultKind::Render);
            Err(if file.is_absolute() { error.at_line(file, line) } else { error })
        }
    }
}
