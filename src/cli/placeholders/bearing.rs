//! Whether a placeholder bears on a finding.
//!
//! The record of reads tells which objects a finding rests on, but not which of their fields. That is told from the
//! field that it points at, from the values and fields that its explanation names, and from its rule.

use super::fields::{self, Rules};
use crate::cluster::record::Scope;
use crate::engine::Judged;
use crate::model::field::Step;
use crate::model::text::glob_matches;
use crate::model::{Kind, Object, ObjectRef, Verdict};
use crate::sources::manifests::placeholder::{self, Place};
use crate::sources::manifests::unfinished::Placeholder;

const GROUP: &str = "alb.ingress.kubernetes.io/group.name";

/// An object with placeholders.
pub struct Holder<'a> {
    pub id: ObjectRef,
    pub object: &'a Object,
    pub placeholders: &'a [Placeholder],
}

/// A finding, and the object that it is about.
pub struct Case<'a> {
    judged: &'a Judged,
    subject: Option<&'a Object>,
    /// All that it says, in lower case.
    wording: String,
}

/// Whether one field is, or lies within, the other.
pub fn overlap(one: &[Step], other: &[Step]) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

/// Whether a name with placeholders could come to be another.
fn could_be(written: &str, name: &str) -> bool {
    let mut pattern = written.to_owned();
    while let Some(unknown) = placeholder::first(&pattern, Place::Other) {
        pattern = pattern.replace(unknown, "*");
    }
    glob_matches(&pattern, name)
}

/// The kinds that are large, and that are read by the namespace whether they matter or not.
fn is_common(kind: Kind) -> bool {
    kind.is_workload() || matches!(kind, Kind::Service | Kind::Ingress)
}

impl<'a> Case<'a> {
    pub fn new(judged: &'a Judged, subject: Option<&'a Object>) -> Self {
        let finding = &judged.finding;
        let wording = format!("{} {} {} {}", finding.outcome, finding.note, finding.evidence.join(" "), finding.fix);
        Self { judged, subject, wording: wording.to_lowercase() }
    }

    pub fn rests_on<'h>(&self, holder: &Holder<'h>) -> Option<&'h Placeholder> {
        let is_near = self.is_about(holder) || self.judged.reads.iter().any(|read| read.kind == holder.id.kind);
        is_near.then(|| holder.placeholders.iter().find(|unknown| self.is_swayed(holder, unknown)))?
    }

    fn is_swayed(&self, holder: &Holder, unknown: &Placeholder) -> bool {
        let steps = unknown.field.steps();
        let keys: Vec<&str> = steps.iter().filter_map(Step::key).collect();
        let (is_own, kind) = (self.is_about(holder), holder.id.kind);
        if is_own && self.judged.finding.field.steps().starts_with(steps) {
            // That an annotation is another controller's has nothing to do with its value.
            return !self.is_of(&["foreign-annotation"]);
        }
        match keys.as_slice() {
            ["metadata", "name" | "namespace"] if is_own && self.is_of(fields::REPLACING) => true,
            ["metadata", "name"] if is_own => false,
            ["metadata", "namespace"] if is_own => {
                self.is_of_absence() && !self.is_of(&["class"]) || self.is_of(&["fargate", "quota/"])
            }
            ["metadata", "name"] if kind.name().ends_with("NodeClass") => self.has_read(holder),
            ["metadata", "name"] => !kind.is_workload() && self.is_of_absence() && self.may_have_sought(holder),
            ["metadata", "namespace"] => self.is_of_absence() && !self.is_of(&["class"]) && self.has_read(holder),
            _ if !is_own && !self.has_read(holder) => false,
            [.., "labels", key] => self.is_swayed_by_label(holder, key),
            [.., "annotations", key] => self.is_swayed_by_annotation(holder, key, unknown),
            ["data", _] if unknown.text.is_none() => self.is_of(&["nginx"]),
            // The flags of a controller, which no finding need name.
            [.., "args" | "command"] if unknown.text.is_some() => !is_own && self.is_of(&["ingress/", "alb/", "nlb/"]),
            _ if !is_common(kind) => true,
            // Its pods could have any labels.
            [.., "spec" | "template" | "metadata" | "labels"] if !is_own && kind.is_workload() => {
                self.is_of(&["service/"])
            }
            _ if !self.involves(holder) => false,
            [.., "args" | "command"] | [.., "env", "value"] => {
                // They can tell of a number, but cannot give a port its name, and only that is sure to fail.
                self.is_of(fields::LISTENING)
                    && !(self.is_of(&["probe/port"]) && self.judged.finding.verdict == Verdict::Fails)
            }
            [.., "requests" | "limits", resource] => self.is_of(fields::SIZE) && self.says(resource),
            _ => match fields::swayed_by_field(&keys) {
                Some(rules) => {
                    self.is_of(rules)
                        || (keys.contains(&"optional") || keys.contains(&"service")) && self.is_beside(holder, steps)
                }
                // A list or a map could hold anything.
                None => unknown.text.as_ref().is_none_or(|text| self.says(text)) || self.is_beside(holder, steps),
            },
        }
    }

    /// A label matters to what selects by it.
    fn is_swayed_by_label(&self, holder: &Holder, key: &str) -> bool {
        let is_selected_by =
            |object: &Object| matches!(object, Object::Service(service) if service.spec.selector.has(key));
        holder.id.kind == Kind::Node
            || placeholder::first(key, Place::Other).is_some() && self.is_of(&["service/", "affinity", "fargate"])
            || self.words().any(|word| word.eq_ignore_ascii_case(key))
                && self.is_of(&["service/", "schedule/", "fargate", "class", "network", "api/selector"])
            || holder.id.kind.is_workload() && self.subject.is_some_and(is_selected_by)
            || key.starts_with("pod-security") && self.is_of(&["security"])
    }

    fn is_swayed_by_annotation(&self, holder: &Holder, key: &str, unknown: &Placeholder) -> bool {
        let name = key.rsplit('/').next().unwrap_or(key).trim_start_matches("aws-load-balancer-");
        let groups =
            holder.object.meta().annotation(GROUP).zip(self.subject.and_then(|own| own.meta().annotation(GROUP)));
        let is_related = !is_common(holder.id.kind)
            || self.involves(holder)
            || self.is_of_absence() && self.is_of(&["secret"])
            || groups.is_some_and(|(theirs, own)| could_be(theirs, own));
        let is_named = self.words().any(|word| word.trim_start_matches("aws-load-balancer-") == name.to_lowercase())
            || self.says(key)
            || self.judged.finding.field.steps().last() == unknown.field.steps().last()
            || unknown.text.as_ref().is_some_and(|text| self.says(text));
        is_related && (is_named || self.is_of(fields::swayed_by_annotation(key)))
    }

    fn is_about(&self, holder: &Holder) -> bool {
        self.judged.object == holder.id
    }

    fn is_of(&self, rules: Rules) -> bool {
        rules.iter().any(|part| self.judged.rule.contains(part))
    }

    /// Whether it comes of looking for something in vain.
    fn is_of_absence(&self) -> bool {
        let finding = &self.judged.finding;
        let waits = finding.verdict == Verdict::Waits && !self.is_of(&["schedule/", "rollout/"]);
        finding.contradicts.is_empty() && (waits || self.is_of(fields::SEEKING))
    }

    /// Whether it points into the same small map, as the name and the key of a reference do.
    fn is_beside(&self, holder: &Holder, field: &[Step]) -> bool {
        let around = match field {
            [backend @ .., Step::Key(port), _] if port == "port" => backend,
            [around @ .., _] if matches!(around.last(), Some(Step::Key(key)) if key != "spec" && key != "metadata") => {
                around
            }
            _ => return false,
        };
        self.is_about(holder) && overlap(around, self.judged.finding.field.steps())
    }

    fn says(&self, text: &str) -> bool {
        self.wording.contains(&text.to_lowercase())
    }

    fn words(&self) -> impl Iterator<Item = &str> {
        let words = self.wording.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c));
        words.map(|word| word.trim_end_matches('.')).flat_map(|word| [word, word.rsplit('/').next().unwrap_or(word)])
    }

    /// Whether the holder is its subject, or an object that it singles out from those that were read.
    fn involves(&self, holder: &Holder) -> bool {
        let (finding, id) = (&self.judged.finding, &holder.id);
        let by_name = Scope::Named(id.namespace.clone(), id.name.clone());
        self.is_about(holder)
            || finding.contradicts.iter().map(|other| &other.object).chain(&finding.peers).any(|other| other == id)
            || self.judged.reads.iter().any(|read| read.kind == id.kind && read.scope == by_name)
            || self.says(&id.to_string())
    }

    fn has_read(&self, Holder { id, .. }: &Holder) -> bool {
        self.judged.reads.iter().filter(|read| read.kind == id.kind).any(|read| match &read.scope {
            Scope::Anywhere => true,
            Scope::Namespace(namespace) => namespace.is_empty() || could_be(&id.namespace, namespace),
            Scope::Named(namespace, name) => could_be(&id.namespace, namespace) && could_be(&id.name, name),
        })
    }

    /// Whether the holder could come to have a name that was looked for.
    fn may_have_sought(&self, holder: &Holder) -> bool {
        let id = &holder.id;
        let is_sought = self.judged.reads.iter().filter(|read| read.kind == id.kind).any(|read| match &read.scope {
            Scope::Named(_, name) => could_be(&id.name, name),
            _ => !is_common(id.kind) && self.words().any(|word| could_be(&id.name, word)),
        });
        is_sought && self.has_read(holder)
    }
}
