//! How close a workload comes to a Service's selector that does not match it.

use foregate_model::kinds::pod_labels::is_added_by_controller;
use foregate_model::kinds::service::Service;
use foregate_model::kinds::workload::Workload;
use foregate_model::values::text::{are_numbered, list, nearest};

use crate::analysis::absence::similar_name;

pub struct NearMiss<'a> {
    pub workload: &'a Workload,
    /// The selector's labels that the pods lack. There is at least one.
    pub unmet: Vec<(&'a str, &'a str)>,
    /// The workload has them all, but in its own metadata.
    pub is_misplaced: bool,
    /// Higher for a workload that is more likely the one meant.
    pub likeness: usize,
}

impl<'a> NearMiss<'a> {
    /// `None` if the selector matches, or if nothing relates the two.
    pub fn of(service: &'a Service, workload: &'a Workload) -> Option<Self> {
        let selector = &service.spec.selector;
        let labels = workload.pod_labels();
        let written = || {
            selector.iter().filter(|(key, _)| !is_added_by_controller(key)).map(|(key, value)| (key, value.as_str()))
        };
        let unmet: Vec<_> = written().filter(|(key, value)| labels.value(key) != Some(value)).collect();
        if unmet.is_empty() || !workload.serves() {
            return None;
        }
        let is_alike = |a: &str, b: &str| a == b || similar_name(a, std::iter::once(b)).is_some();
        let is_misplaced = unmet.iter().all(|(key, value)| workload.metadata.labels.value(key) == Some(value));
        let is_slip = unmet.iter().all(|(key, value)| match labels.value(key) {
            Some(actual) => is_alike(value, actual),
            None => labels.iter().any(|(_, actual)| actual == value),
        });
        let is_nearly_all = unmet.len() == 1 && written().count() > 1;
        let signs = [
            (is_misplaced, 4),
            (service.metadata.name == workload.metadata.name, 4),
            (is_slip, 2),
            (is_nearly_all, 2),
            (is_alike(&service.metadata.name, &workload.metadata.name), 1),
        ];
        let likeness = signs.iter().filter(|(holds, _)| *holds).map(|(_, weight)| weight).sum();
        if likeness == 0 {
            return None;
        }
        Some(Self { workload, unmet, is_misplaced, likeness })
    }

    /// Whether the two are related by more than one weak sign, as siblings of one application also would be.
    pub fn is_strong(&self) -> bool {
        self.likeness > 2
    }

    /// Whether one value of the selector is a slip of the pen for the pods' own.
    pub fn is_misspelt(&self) -> bool {
        let [(key, value)] = self.unmet.as_slice() else { return false };
        let actual = self.workload.pod_labels().value(key);
        actual.is_some_and(|actual| nearest(value, [actual]).is_some() && !are_numbered(value, actual))
    }

    /// Whether the pods only lack labels, which something could add while they run.
    pub fn only_lacks(&self) -> bool {
        self.unmet.iter().all(|(key, _)| !self.workload.pod_labels().has(key))
    }

    pub fn describe(&self) -> String {
        let id = self.workload.id();
        let labels = self.workload.pod_labels();
        if self.is_misplaced {
            return format!("{id} has {} in its own metadata, but a Service looks at the pod template", self.wanted());
        }
        let differences = self.unmet.iter().map(|(key, value)| match labels.value(key) {
            Some(actual) => format!("{key}={actual} instead of {key}={value}"),
            None => format!("no label {key}"),
        });
        let all = if self.only_lacks() { format!("; their labels are {labels}") } else { String::new() };
        format!("the pods of {id} have {}{all}", list(differences))
    }

    pub fn wanted(&self) -> String {
        list(self.unmet.iter().map(|(key, value)| format!("`{key}: {value}`")))
    }
}
