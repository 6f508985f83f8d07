//! Flux's `postBuild` variables.

use std::collections::BTreeMap;

use super::RenderResult;
use super::limits::Limit;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Variables {
    pub known: BTreeMap<String, String>,
    /// Some source of them cannot be read, so an unknown one stays a placeholder and is not taken for unset.
    pub are_incomplete: bool,
}

impl Variables {
    /// `built` is kustomize's output. A value may be used many times, and make the next variable's value.
    pub fn substitute(&self, built: &str, limit: &Limit) -> RenderResult<String> {
        let mut done = String::new();
        for document in built.split_inclusive("\n---\n") {
            if document.contains("kustomize.toolkit.fluxcd.io/substitute: disabled") {
                done += document;
            } else {
                done += &self.in_document(document, limit)?;
            }
        }
        Ok(done)
    }

    fn in_document(&self, document: &str, limit: &Limit) -> RenderResult<String> {
        let mut parts = document.split("${");
        let mut done = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let is_escaped = done.ends_with('$');
            match part.split_once('}').and_then(|(inside, rest)| Some((self.value_of(inside)?, rest))) {
                _ if is_escaped => done.extend(["{", part]),
                Some((value, rest)) => {
                    limit.spend(value.len())?;
                    done.extend([value, rest]);
                }
                None => done.extend(["${", part]),
            }
        }
        Ok(done)
    }

    /// `None` for a form that is not understood, which stays a placeholder too.
    fn value_of<'a>(&'a self, inside: &'a str) -> Option<&'a str> {
        let (name, operation) =
            inside.split_at(inside.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(inside.len()));
        let default = [":=", ":-", "="]
            .iter()
            .find_map(|sign| operation.strip_prefix(sign))
            .or(operation.is_empty().then_some(""))?;
        match self.known.get(name) {
            Some(value) => Some(if value.is_empty() { default } else { value }),
            // The cluster's own Kustomization may be patched to set it, so only a written default is trusted.
            None => {
                if !self.are_incomplete && !default.is_empty() {
                    Some(default)
                } else {
                    None
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gitops::limits::Limits;

    #[test]
    fn only_what_is_known_is_replaced() {
        let known = [("a", "1"), ("empty", "")].map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let (variables, text) =
            (Variables { known, are_incomplete: false }, "${a} ${a:=2} ${b:-3} ${empty:=4} $${a} $a ${b} ${a/1/2} ${");
        let limit = &Limits::default().variables;
        assert_eq!(variables.substitute(text, limit).unwrap(), "1 1 3 4 ${a} $a ${b} ${a/1/2} ${");
        let spared = "kustomize.toolkit.fluxcd.io/substitute: disabled ${a}\n---\n";
        assert_eq!(variables.substitute(&format!("{spared}${{a}}"), limit).unwrap(), format!("{spared}1"));
        assert_eq!(
            Variables { are_incomplete: true, ..variables }.substitute("${a} ${b:=3}", limit).unwrap(),
            "1 ${b:=3}"
        );
    }
}
