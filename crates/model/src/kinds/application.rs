//! Argo CD's Applications, as far as they decide whether a field is put back.

use serde::{Deserialize, Serialize};

use crate::Meta;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Application {
    pub metadata: Meta,
    pub spec: ApplicationSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ApplicationSpec {
    pub ignore_differences: Vec<Ignored>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ignored {
    pub json_pointers: Vec<String>,
    pub jq_path_expressions: Vec<String>,
    pub managed_fields_managers: Vec<String>,
}

impl ApplicationSpec {
    pub fn may_ignore_replicas(&self) -> bool {
        self.ignore_differences.iter().any(|each| {
            let mut paths = each.json_pointers.iter().chain(&each.jq_path_expressions);
            !each.managed_fields_managers.is_empty()
                || paths.any(|path| path.contains("replicas") || path.ends_with("spec"))
        })
    }
}
