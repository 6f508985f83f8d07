//! What the kubelet reports of a container.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Resources;
use crate::values::remark::Remark;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    pub name: String,
    /// Kept only while a resize is infeasible.
    pub allocated_resources: Resources,
    pub state: State,
    pub last_state: State,
    pub ready: bool,
    /// False until its startup probe has passed.
    pub started: Option<bool>,
    pub restart_count: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct State {
    pub waiting: Option<Box<Waiting>>,
    pub running: Option<Running>,
    pub terminated: Option<Box<Terminated>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Waiting {
    pub reason: String,
    pub message: Remark,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Running {
    pub started_at: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[serde(remote = "Self")]
pub struct Terminated {
    pub exit_code: i32,
    pub reason: String,
    /// Only the runtime's own. That of a program that ran may be the end of its log.
    pub message: Remark,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl<'de> serde::Deserialize<'de> for Terminated {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::deserialize(input)
            .map(|end| if end.never_ran() { end } else { Self { message: Remark::default(), ..end } })
    }
}

impl serde::Serialize for Terminated {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}

impl Terminated {
    pub fn never_ran(&self) -> bool {
        matches!(self.reason.as_str(), "StartError" | "ContainerCannotRun")
    }
}

impl ContainerStatus {
    /// How its present run ended, or else the one before.
    pub fn last_end(&self) -> Option<&Terminated> {
        self.state.terminated.as_deref().or(self.last_state.terminated.as_deref())
    }

    pub fn running_since(&self) -> Option<Timestamp> {
        self.state.running.as_ref()?.started_at
    }
}
