//! What is wrong with an annotation's value.

use crate::analysis::balancer::refused;
use crate::model::repair::Repair;
use crate::model::version::Release;
use crate::model::{FieldPath, Finding};

pub struct Problem {
    /// Worded to follow the annotation's name.
    pub why: String,
    pub meant: Option<String>,
    /// Whether the value is known to be refused.
    pub is_sure: bool,
    /// The first release of the controller that minds, where that is later than the annotation's own.
    pub since: Release,
}

impl From<String> for Problem {
    fn from(why: String) -> Self {
        Self::sure(why)
    }
}

impl Problem {
    pub fn sure(why: impl Into<String>) -> Self {
        Self { why: why.into(), meant: None, is_sure: true, since: (0, 0, 0) }
    }

    pub fn unsure(why: impl Into<String>) -> Self {
        Self { is_sure: false, ..Self::sure(why) }
    }

    pub fn since(self, since: Release) -> Self {
        Self { since, ..self }
    }

    pub fn meaning(self, meant: Option<&str>) -> Self {
        Self { meant: meant.map(str::to_owned), ..self }
    }

    pub fn finding(self, key: &str) -> Finding {
        let field = FieldPath::annotation(key);
        let finding = match self.is_sure {
            true => refused(field.clone(), format!("{key} {}", self.why)),
            false => Finding::suspect(field.clone(), format!("may not get what it asks for: {key} {}", self.why)),
        };
        let fix = self.meant.as_ref().map_or_else(
            || "correct the value, or remove the annotation".to_owned(),
            |meant| format!("write {meant:?}"),
        );
        finding.note("invalid value").fix(fix).repair(self.meant.map(|meant| Repair::suggest(field, meant)))
    }
}
