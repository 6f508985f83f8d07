//! How a pod misses the Fargate profiles, and whether it looks as if it was meant to match.

use foregate_cluster::View;
use foregate_cluster::scheduler::pending_pod::FARGATE_PROFILE_LABEL;
use foregate_model::findings::repair::{Edit, Patch, Repair};
use foregate_model::kinds::eksctl::{FargateProfile, FargateSelector};
use foregate_model::kinds::node::COMPUTE_TYPE;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::{glob_matches, list, nearest};
use foregate_model::{FieldPath, Finding, Labels};

use super::{node_selector, too_large, unsupported, volume};
use crate::analysis::pods::Pods;

/// The selector that comes nearest to a pod.
pub struct NearestSelector<'a> {
    profile: &'a FargateProfile,
    selector: &'a FargateSelector,
    has_namespace: bool,
    /// Whether something shows that the pod was meant for this selector.
    pub is_near: bool,
}

fn speaks_of_fargate(text: &str) -> bool {
    ["fargate", "serverless"]
        .iter()
        .any(|word| text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes())))
}

fn asks_for_fargate(key: &str, value: &str) -> bool {
    let is_yes = ["true", "yes", "on", "enabled", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(value));
    speaks_of_fargate(value) && !value.starts_with("no") || speaks_of_fargate(key) && is_yes
}

/// `Prod`, `prdo` and `production` are slips for `prod`, but `api-2` is a sibling of `api-1`.
fn is_slip(written: &str, wanted: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
    let extends = |long: &str, short: &str| {
        short.len() > 2
            && long.strip_prefix(short).is_some_and(|rest| rest.len() > 2 && rest.chars().all(char::is_alphabetic))
    };
    (nearest(written, [wanted]).is_some() || extends(written, wanted) || extends(wanted, written))
        && letters(written) != letters(wanted)
}

fn find_label<'a>(labels: &'a Labels, key: &str, value: &str) -> Option<(&'a str, &'a String)> {
    labels.iter().find(|(has, is)| glob_matches(key, has) && glob_matches(value, is))
}

fn is_on_namespace(workload: &Workload, key: &str, value: &str, view: View) -> bool {
    view.namespaces()
        .named(workload.namespace())
        .found()
        .is_some_and(|namespace| find_label(&namespace.metadata.labels, key, value).is_some())
}

impl<'a> NearestSelector<'a> {
    pub fn nearest(workload: &Workload, view: View<'a>) -> Option<Self> {
        let labels = &*workload.labels_of_new_pod();
        let is_explained = |(key, value): (&str, &String)| match labels.value(key) {
            Some(actual) => is_slip(actual, value) || asks_for_fargate(key, actual) && asks_for_fargate(key, value),
            None => {
                find_label(&workload.metadata.labels, key, value).is_some()
                    || is_on_namespace(workload, key, value, view)
                    || labels.iter().any(|(has, is)| is == value && (is_slip(has, key) || speaks_of_fargate(value)))
            }
        };
        let misses = view.fargate_profiles().flat_map(|profile| {
            let is_named = labels.value(FARGATE_PROFILE_LABEL) == Some(&profile.name);
            profile.selectors.iter().map(move |selector| {
                let has_namespace = selector.covers(workload.namespace());
                let is_near = is_named
                    || if has_namespace {
                        selector.unmet(labels).all(is_explained)
                    } else {
                        selector.unmet(labels).next().is_none()
                            && (selector.labels.iter().any(|(key, value)| asks_for_fargate(key, value))
                                || is_slip(workload.namespace(), &selector.namespace))
                    };
                Self { profile, selector, has_namespace, is_near }
            })
        });
        misses.min_by_key(|miss| (!miss.is_near, !miss.has_namespace, miss.selector.unmet(labels).count()))
    }

    /// A `fails` finding that begins with `effect`.
    pub fn finding(&self, effect: &str, pods: &Pods, view: View) -> Finding {
        let workload = pods.workload;
        let name = &self.profile.name;
        let finding = match self.selector.unmet(&workload.labels_of_new_pod()).next() {
            _ if !self.has_namespace => self.namespace_miss(effect, workload, view),
            Some((key, value)) => self.label_miss(effect, key, value, pods, view),
            None => Finding::fails(
                workload.field("metadata.annotations").key(COMPUTE_TYPE),
                format!("{effect}: its annotation {COMPUTE_TYPE}: ec2 keeps it off Fargate"),
            )
            .fix(format!("remove the annotation, so that Fargate profile {name} takes the pod")),
        };
        finding.key("profile")
    }

    fn namespace_miss(&self, effect: &str, workload: &Workload, view: View) -> Finding {
        let namespace = workload.namespace();
        let selected = &self.selector.namespace;
        Finding::fails(
            FieldPath::of("metadata.namespace"),
            format!("{effect}: no Fargate profile selects it in namespace {namespace}"),
        )
        .all_evidence(
            view.may_tell_of(selected)
                .then(|| format!("the nearest profile, {}, selects namespace {selected}", self.profile.name)),
        )
        .fix(format!("deploy to a namespace that a profile selects, or create a Fargate profile for {namespace}"))
    }

    fn label_miss(&self, effect: &str, key: &str, value: &str, pods: &Pods, view: View) -> Finding {
        let workload = pods.workload;
        let labels = &*pods.workload.labels_of_new_pod();
        let field = workload.field("metadata.labels").key(key);
        let has = match labels.value(key) {
            Some(actual) => format!("the pod has {key}={actual}"),
            None => "the pod lacks it".to_owned(),
        };
        let misplaced = match find_label(&workload.metadata.labels, key, value) {
            Some(_) => Some(format!("the {} itself", workload.kind)),
            None => {
                if is_on_namespace(workload, key, value, view) {
                    Some("the Namespace".to_owned())
                } else {
                    None
                }
            }
        };
        let wanted = list(self.selector.unmet(labels).map(|(key, value)| format!("`{key}: {value}`")));
        let is_generated = labels.has(key) && !workload.pod_labels().has(key);
        let is_literal = !key.contains(['*', '?']) && !value.contains(['*', '?']) && !is_generated;
        Finding::fails(
            field.clone(),
            format!("{effect}: Fargate profile {} wants the label {key}={value}, and {has}", self.profile.name),
        )
        .note(format!("the profile wants {key}={value}"))
        .all_evidence(misplaced.map(|place| format!("{place} has the label, but Fargate looks only at the pod's")))
        .fix(if is_generated {
            format!("Kubernetes sets {key} itself, so rename the {} or select it by another label", workload.kind)
        } else {
            format!("put {wanted} in {}", workload.field("metadata.labels"))
        })
        .repair(self.patch(pods, view).or_else(|| if is_literal { Some(Repair::suggest(field, value)) } else { None }))
    }

    /// Copies labels from the workload to its template, if that is all that keeps Fargate from running the pod.
    fn patch(&self, pods: &Pods, view: View) -> Option<Repair> {
        let workload = pods.workload;
        let template = &pods.workload.spec.template.metadata;
        let labels = workload.labels_of_new_pod();
        let copy = |(key, value): (&str, &String)| {
            find_label(&workload.metadata.labels, key, value).filter(|(key, _)| !labels.has(key))
        };
        let copied: Vec<_> = self.selector.unmet(&labels).map(copy).collect::<Option<_>>()?;
        let can_run = [unsupported::faults, volume::faults, node_selector::faults, too_large::faults]
            .iter()
            .all(|faults| faults(pods, view).is_empty());
        let is_undecided = template.annotation(COMPUTE_TYPE).is_none()
            && template.labels.value(FARGATE_PROFILE_LABEL).is_none_or(|name| name == self.profile.name);
        if !can_run || !is_undecided {
            return None;
        }
        let summary = format!(
            "copied the label {} to the pod template",
            list(copied.iter().map(|(key, value)| format!("{key}={value}")))
        );
        let edits = copied
            .iter()
            .map(|(key, value)| Edit::Set(workload.field("metadata.labels").key(key), value.as_str().into()));
        Some(Repair::patch(Patch::FargateLabel, summary, edits.collect()))
    }
}
