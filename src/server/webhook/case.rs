//! A request that is to be judged, and the thread on which that happens.

use crate::engine::victims::Alteration;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::sync::Semaphore;

use crate::cluster::Cluster;
use crate::cluster::budget::Budget;
use crate::engine::change::Write;
use crate::engine::config::Sender;
use crate::engine::{AdmissionOptions, Apply, Engine, Outcome, OverLimit, Webhook};

/// How long a heavy review waits for its turn.
const TURN_WAIT: Duration = Duration::from_secs(1);

pub enum Matter {
    Write(Write),
    /// Only what it does to other objects is judged.
    Alteration(Alteration),
}

pub struct Case {
    pub matter: Matter,
    pub engine: Arc<Engine>,
    pub cluster: Arc<Cluster>,
    pub webhook: Webhook,
    pub sender: Option<Sender>,
    pub apply: Apply,
    /// Its size alone shows that it is too much for an I/O thread.
    pub is_large: bool,
}

impl Case {
    /// Nearly every review takes less time than a change of thread would, so each is first tried where it arrives.
    pub async fn judge(&self, cluster: &Cluster) -> Outcome {
        let within = |budget| match &self.matter {
            Matter::Write(write) => self.engine.admit(
                write,
                cluster,
                AdmissionOptions {
                    webhook: self.webhook,
                    sender: self.sender.as_ref(),
                    work_limit: budget,
                    apply: self.apply,
                },
            ),
            Matter::Alteration(alteration) => self.engine.victims(alteration, cluster, budget),
        };
        let brief = (!self.is_large).then(|| within(Budget::BRIEF));
        match brief.filter(|outcome| outcome.over_limit != Some(OverLimit::Work)) {
            Some(outcome) => outcome,
            None => aside(|| within(Budget::FULL))
                .await
                .unwrap_or_else(|| Outcome { over_limit: Some(OverLimit::Busy), ..Outcome::default() }),
        }
    }
}

/// Does heavy work while other threads take over the I/O. `None` if its turn does not come.
pub async fn aside<T>(work: impl FnOnce() -> T) -> Option<T> {
    static TURNS: LazyLock<Semaphore> =
        LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));
    let _turn = tokio::time::timeout(TURN_WAIT, TURNS.acquire()).await.ok()?.ok()?;
    Some(tokio::task::block_in_place(work))
}
