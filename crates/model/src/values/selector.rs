//! Label selectors and node selector terms.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Labels;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector {
    pub match_labels: Labels,
    pub match_expressions: Vec<Requirement>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Requirement {
    pub key: String,
    pub operator: String,
    pub values: Vec<String>,
}

/// Matches a node that meets any one term.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSelector {
    pub node_selector_terms: Vec<NodeTerm>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeTerm {
    pub match_expressions: Vec<Requirement>,
    pub match_fields: Vec<Requirement>,
}

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        labels.includes(&self.match_labels) && self.match_expressions.iter().all(|each| each.holds_for(labels))
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }

    /// The keys of the labels that it looks at.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.match_labels.keys().chain(self.match_expressions.iter().map(|each| each.key.as_str()))
    }
}

/// As `kubectl -l` takes it: `zone=a,pool!=batch,size in (s, m),!spot`.
impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut depth = 0;
        let parts = text.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        let read = |part: &str| {
            Requirement::written_as(part.trim()).ok_or_else(|| format!("{part:?} is no label selector, such as zone=a"))
        };
        Ok(Self { match_expressions: parts.map(read).collect::<Result<_, _>>()?, ..Self::default() })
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

    fn written_as(text: &str) -> Option<Self> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || "-_./".contains(c);
        let bare = text.strip_prefix('!');
        let text = text.strip_prefix('!').unwrap_or(text);
        let (key, rest) = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
        let after = |start: &str| rest.trim_start().strip_prefix(start).map(str::trim);
        let listed = |start| after(start)?.strip_prefix('(')?.strip_suffix(')');
        let (operator, values) = match (bare, rest) {
            (_, "") => (if bare.is_some() { "DoesNotExist" } else { "Exists" }, None),
            (Some(_), _) => return None,
            _ => match after("!=").or_else(|| listed("notin")) {
                Some(values) => ("NotIn", Some(values)),
                None => ("In", Some(after("==").or_else(|| after("=")).or_else(|| listed("in"))?)),
            },
        };
        let values: Vec<String> =
            values.into_iter().flat_map(|all| all.split(',')).map(|each| each.trim().to_owned()).collect();
        let is_valid = !key.is_empty() && values.iter().all(|each| each.chars().all(is_word));
        if !is_valid {
            return None;
        }
        Some(Self { key: key.to_owned(), operator: operator.to_owned(), values })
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

#[cfg(test)]
mod tests {
    #[test]
    fn kubectls_spellings_are_read() {
        let read = |text: &str| text.parse::<super::Selector>().map(|each| each.to_string()).ok();
        let all = read("a.io/zone=x, b==y,c!=z,d in (s, m),e notin (t),f,!g");
        assert_eq!(all.unwrap(), "a.io/zone=x,b=y,c NotIn [z],d In [s, m],e NotIn [t],f Exists,g DoesNotExist");
        assert_eq!(["", "=x", "a=b=c", "a in x", "!a=b", "a in (x", "é"].map(read), [const { None }; 7]);
    }
}
