//! Reads what the answer to a question rests on, and adds what only a live cluster can tell. `wait` shares it.

use std::sync::Arc;

use anyhow::Result;
use foregate_clients::live::partial::Partial;
use foregate_clients::live::{Api, logs, proxy};
use foregate_clients::registry::wanted::Pull;
use foregate_cluster::Cluster;
use foregate_engine::Engine;
use foregate_engine::why::{Answer, Question};
use foregate_model::{Kind, Object};
use foregate_report::Report;
use foregate_report::chain::{Background, Log};
use futures::StreamExt;

use super::{periodic_report, revisions};
use crate::images::Images;
use crate::{GlobalOptions, source};

const CONCURRENT_PROBES: usize = 8;

/// What is done only with a flag.
#[derive(Clone, Copy)]
pub struct Extras {
    /// Reads the log of each container that has crashed.
    pub logs: bool,
    /// Sends a GET to each Service on the way, and to one of its pods.
    pub probe: bool,
}

pub struct Inquiry<'a> {
    pub engine: &'a Engine,
    pub global: &'a GlobalOptions,
    /// `None` for a cluster in files.
    pub api: Option<Arc<Api>>,
    pub question: Question,
    pub extras: Extras,
}

impl Inquiry<'_> {
    pub async fn read_the_way(&self, cluster: &mut Cluster) -> Result<()> {
        let reading = self.global.feedback.begin("Reading the cluster");
        if self.extras.probe {
            cluster.replies = Some(Default::default());
        }
        let mut partial = Partial::default();
        self.follow_to_the_end(&mut partial, cluster).await;
        if let Some(images) = Images::if_wanted(self.global, &self.engine.config)? {
            let objects = self.engine.follow(&self.question, cluster).objects(cluster);
            let pulls = Pull::all_of(objects.iter().filter_map(Object::as_workload), cluster);
            drop(reading);
            images.add(pulls, self.api.clone(), cluster).await;
            // An image's rules may need more of the cluster.
            self.follow_to_the_end(&mut partial, cluster).await;
        }
        let path = self.engine.follow(&self.question, cluster);
        source::read_target_health(self.global, cluster, |group| path.passes(group)).await
    }

    /// Each list and each reply may show a further step.
    async fn follow_to_the_end(&self, partial: &mut Partial, cluster: &mut Cluster) {
        let Some(api) = &self.api else { return };
        loop {
            let path = self.engine.follow(&self.question, cluster);
            // What a request looks like depends on the routes, so none is sent before all is read.
            if partial.read(path.wanted, api, cluster).await {
                continue;
            } else if path.unsent.is_empty() {
                return;
            }
            let send = async |request| (proxy::get(api, &request).await, request);
            let replies: Vec<_> =
                futures::stream::iter(path.unsent).map(send).buffered(CONCURRENT_PROBES).collect().await;
            cluster
                .replies
                .get_or_insert_default()
                .extend(replies.into_iter().map(|(reply, request)| (request, reply)));
        }
    }

    pub async fn report(&self, mut answer: Answer, cluster: &Cluster) -> Report {
        let mut background = Background::default();
        if let Some(api) = &self.api {
            background = self.read_background(api, &mut answer, cluster).await;
        }
        let mut report = Report::of_answer(answer, background, &cluster.knowledge);
        report.subject = self.question.to_string();
        report
    }

    async fn read_background(&self, api: &Api, answer: &mut Answer, cluster: &Cluster) -> Background {
        let mut background = Background::default();
        if !answer.is_cause_precise() && !cluster.knowledge.knows(Kind::Node) {
            for workload in answer.pending_workloads(cluster) {
                if let Some(cause) = periodic_report::why_pending(api, workload).await {
                    answer.cause = Some(cause);
                    break;
                }
            }
        }
        if answer.cause.is_some() {
            for workload in answer.failing_workloads(cluster) {
                background.changes.extend(revisions::last_change(api, workload, cluster).await);
            }
        }
        if self.extras.logs {
            for crashed in answer.crashed_containers(cluster) {
                match logs::last_lines(api, &crashed.pod, &crashed.name, crashed.is_previous).await {
                    Ok(text) => {
                        let lines = text.lines().map(str::to_owned).collect();
                        background.logs.push(Log { pod: crashed.pod, container: crashed.name, lines });
                    }
                    Err(why) => answer.notes.push(format!("The log of {} could not be read: {why}", crashed.pod)),
                }
            }
        }
        background
    }
}
