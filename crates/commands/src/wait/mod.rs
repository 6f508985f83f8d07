//! `foregate wait`.

mod subjects;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use foregate_clients::live;
use foregate_clients::live::Api;
use foregate_clients::live::partial::Partial;
use foregate_clients::live::watched_parts::{NotCurrent, WatchedParts};
use foregate_cluster::Cluster;
use foregate_engine::Engine;
use foregate_engine::wait::{Awaited, Line, Round, Unfinished, Waiter};
use foregate_engine::why::Question;
use foregate_model::{Kind, ObjectRef};
use foregate_report::Report;
use jiff::{SignedDuration, Timestamp};

use self::subjects::Deployed;
pub use self::subjects::Subjects;
use crate::why::Extras;
use crate::why::inquiry::Inquiry;
use crate::{ClusterSource, GlobalOptions};

/// How often the watched objects are looked at. It costs the API server nothing.
const LOOK_EVERY: Duration = Duration::from_millis(500);
const LOOK_WHILE_LISTING: Duration = Duration::from_millis(50);
/// However short the timeout is, the first lists get this long.
const FIRST_LISTS: Duration = Duration::from_secs(30);

pub struct Wait {
    pub subjects: Subjects,
    pub source: ClusterSource,
    pub namespace: Option<String>,
    pub timeout: Duration,
    pub extras: Extras,
}

pub struct WaitResult {
    pub report: Report,
    pub has_succeeded: bool,
}

/// Is told how things stand while they are waited for.
pub trait WaitDisplay {
    fn show(&mut self, lines: &[Line]);
    /// The cluster cannot be seen just now.
    fn show_trouble(&mut self, why: &str);
    fn finish(&mut self);
}

impl Wait {
    pub fn run(&self, global: &GlobalOptions, display: &mut dyn WaitDisplay) -> Result<WaitResult> {
        let started = Instant::now();
        let engine = global.engine()?;
        let kinds = &engine.config.kinds;
        let namespace = match &self.namespace {
            Some(given) => given.clone(),
            None => self.source.namespace(global)?,
        };
        // Rendering may fetch, with a runtime of its own.
        let mut deployed = match &self.subjects {
            Subjects::Named(words) => {
                Deployed { awaited: subjects::by_name(words, &namespace, kinds)?, ..Deployed::default() }
            }
            Subjects::Files(paths) => subjects::in_files(paths, &namespace, global, &engine.config)?,
            Subjects::Release(_) => Deployed::default(),
        };
        live::block_on(async {
            let (mut cluster, _) = self.source.read_outside(global, kinds, true).await?;
            let api = Arc::new(self.source.connect(global).await?);
            cluster.version = Some(api.version().await?.into());
            if let Subjects::Release(name) = &self.subjects {
                deployed = subjects::of_release(name, &namespace, &api, kinds).await?;
            }
            let Deployed { mut awaited, custom_resources } = deployed;
            for resource in &custom_resources {
                cluster.add_custom_resource(resource);
            }
            self.resolve(&mut awaited, &api, cluster.clone()).await?;
            let ending = self.watch(&engine, awaited, WatchedParts::new(api.clone(), cluster), started, display).await;
            display.finish();
            let (round, unfinished) = ending?;
            self.conclude(&engine, global, api, round, &unfinished).await
        })
    }

    /// Refuses what cannot be waited for, and puts each workload in the place of its pod or ReplicaSet.
    async fn resolve(&self, awaited: &mut Vec<Awaited>, api: &Api, mut cluster: Cluster) -> Result<()> {
        let is_by_name = matches!(self.subjects, Subjects::Named(_));
        let mut wanted: BTreeSet<_> = awaited.iter().map(|each| (each.id.kind, each.id.namespace.clone())).collect();
        for each in
            awaited.iter().filter(|each| is_by_name && matches!(each.id.kind, Kind::Pod | Kind::ReplicaSet | Kind::Job))
        {
            wanted.extend(Kind::WORKLOADS.map(|kind| (kind, each.id.namespace.clone())));
        }
        Partial::default().read(wanted, api, &mut cluster).await;
        for Awaited { id, .. } in awaited.iter_mut() {
            if !cluster.knowledge.knows_in(id.kind, &id.namespace) {
                bail!("{id} cannot be waited for: {}", cluster.knowledge.why_unsure(id.kind));
            }
            if is_by_name {
                *id = cluster.top_of(id);
                if cluster.with_view(|view| view.object(id).is_absent()) {
                    bail!("{}", cluster.why_absent(id));
                }
            }
        }
        let mut seen = BTreeSet::new();
        awaited.retain(|each| seen.insert(each.id.clone()));
        Ok(())
    }

    /// Ends when all is done, when something has failed, or when the time is over.
    async fn watch(
        &self,
        engine: &Engine,
        awaited: Vec<Awaited>,
        mut parts: WatchedParts,
        started: Instant,
        display: &mut dyn WaitDisplay,
    ) -> Result<(Round, Vec<Unfinished>)> {
        let mut waiter = Waiter::new(engine, awaited);
        loop {
            let is_over = started.elapsed() >= self.timeout;
            let pause = match parts.current() {
                Err(NotCurrent::Lost(why)) if is_over => {
                    bail!("the time ran out while the cluster could not be seen: {why}")
                }
                Err(NotCurrent::Lost(why)) => {
                    waiter.forget_times();
                    display.show_trouble(&why);
                    LOOK_EVERY
                }
                Err(NotCurrent::Listing) if started.elapsed() >= self.timeout.saturating_add(FIRST_LISTS) => {
                    bail!("the time ran out before the API server had answered")
                }
                Err(NotCurrent::Listing) => LOOK_WHILE_LISTING,
                Ok(mut cluster) => {
                    cluster.as_of = Timestamp::now();
                    let mut round = waiter.look_at(cluster);
                    // A round that lacked something proves nothing.
                    if parts.watch(std::mem::take(&mut round.wanted)) {
                        continue;
                    }
                    display.show(&round.lines);
                    let failures = round.failures();
                    if round.is_done() || !failures.is_empty() {
                        return Ok((round, failures));
                    }
                    if is_over && !round.is_only_proving() {
                        let unfinished = round.at_timeout(SignedDuration::try_from(self.timeout)?);
                        return Ok((round, unfinished));
                    }
                    LOOK_EVERY
                }
            };
            tokio::time::sleep(pause).await;
        }
    }

    async fn conclude(
        &self,
        engine: &Engine,
        global: &GlobalOptions,
        api: Arc<Api>,
        round: Round,
        unfinished: &[Unfinished],
    ) -> Result<WaitResult> {
        let objects = round.lines.len();
        let success = || WaitResult { report: Report::default().after_wait(objects), has_succeeded: true };
        let ids: Vec<ObjectRef> = if !unfinished.is_empty() {
            unfinished.iter().map(|each| each.object.clone()).collect()
        } else if self.extras.probe {
            round.lines.iter().map(|line| line.object.clone()).filter(|id| id.kind == Kind::Service).collect()
        } else {
            return Ok(success());
        };
        let mut cluster = round.cluster;
        let inquiry = Inquiry { engine, global, api: Some(api), question: Question::Awaited(ids), extras: self.extras };
        inquiry.read_the_way(&mut cluster).await?;
        let mut answer = engine.why(&inquiry.question, &cluster).map_err(anyhow::Error::msg)?;
        let unfinished = if unfinished.is_empty() { answer.failed_probes() } else { unfinished.to_vec() };
        if unfinished.is_empty() {
            for link in answer.unanswered_probes() {
                global.feedback.warn(&format!("{} {}", link.object, link.detail));
            }
            return Ok(success());
        }
        engine.add_unfinished(&unfinished, &cluster, &mut answer);
        let report = inquiry.report(answer, &cluster).await.after_wait(objects);
        Ok(WaitResult { report, has_succeeded: false })
    }
}
