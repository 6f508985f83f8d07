//! Label selectors and node selector terms.

use std::fmt;

use super::Labels;

projection! {
    pub struct Selector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }

    pub struct Requirement {
        pub key: String,
        pub operator: String,
        pub values: Vec<String>,
    }

    /// Matches a node that meets any one term.
    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeTerm>,
    }

    pub struct NodeTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        labels.includes(&self.match_labels) && self.match_expressions.iter().all(|each| each.holds_for(labels))
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let parts: Vec<String> = pairs.chain(self.match_expressions.iter().map(Requirement::to_string)).collect();
        out.write_str(&if parts.is_empty() { "any labels".to_owned() } else { parts.join(",") })
    }
}

impl Requirement {
    pub fn new(key: &str, operator: &str, value: &str) -> Self {
        Self { key: key.to_owned(), operator: operator.to_owned(), values: vec![value.to_owned()] }
    }

    pub fn holds_for(&self, labels: &Labels) -> bool {
        self.allows(labels.value(&self.key))
    }

    /// Whether a label with this value, or its absence, meets the requirement.
    pub fn allows(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let order = || Some(value?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator.as_str() {
            "In" => listed(),
            "NotIn" => !listed(),
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => order().is_some_and(|order| order.is_gt()),
            "Lt" => order().is_some_and(|order| order.is_lt()),
            "Gte" => order().is_some_and(|order| order.is_ge()),
            "Lte" => order().is_some_and(|order| order.is_le()),
            _ => false,
        }
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.operator.as_str(), self.values.as_slice()) {
            ("In", [value]) => write!(out, "{}={value}", self.key),
            (operator, []) => write!(out, "{} {operator}", self.key),
            (operator, values) => write!(out, "{} {operator} [{}]", self.key, values.join(", ")),
        }
    }
}

impl NodeSelector {
    pub fn matches(&self, name: &str, labels: &Labels) -> bool {
        self.node_selector_terms.iter().any(|term| term.matches(name, labels))
    }
}

impl NodeTerm {
    /// An empty term matches no node.
    pub fn matches(&self, name: &str, labels: &Labels) -> bool {
        !self.is_empty()
            && self.match_expressions.iter().all(|each| each.holds_for(labels))
            && self.match_fields.iter().all(|each| each.allows(Some(name)))
    }

    pub fn is_empty(&self) -> bool {
        self.match_expressions.is_empty() && self.match_fields.is_empty()
    }
}
