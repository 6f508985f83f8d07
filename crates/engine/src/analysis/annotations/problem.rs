//! What is wrong with an annotation's value.

use foregate_model::findings::repair::Repair;
use foregate_model::values::version::Release;
use foregate_model::{FieldPath, Finding};

use crate::analysis::balancer::refused;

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
    pub(crate) fn sure(why: impl Into<String>) -> Self {
        Self { why: why.into(), meant: None, is_sure: true, since: (0, 0, 0) }
    }

    pub(crate) fn unsure(why: impl Into<String>) -> Self {
        Self { is_sure: false, ..Self::sure(why) }
    }

    pub fn since(self, since: Release) -> Self {
        Self { since, ..self }
    }

    pub(crate) fn meaning(self, meant: Option<&str>) -> Self {
        Self { meant: meant.map(str::to_owned), ..self }
    }

    pub fn finding(self, key: &str) -> Finding {
        let field = FieldPath::annotation(key);
        let finding = if self.is_sure {
            refused(field.clone(), format!("{key} {}", self.why))
        } else {
            Finding::suspect(field.clone(), format!("may not get what it asks for: {key} {}", self.why))
        };
        let fix = match self.meant.as_ref() {
            Some(meant) => format!("write {meant:?}"),
            None => "correct the value, or remove the annotation".to_owned(),
        };
        finding.note("invalid value").fix(fix).repair(self.meant.map(|meant| Repair::suggest(field, meant)))
    }
}
