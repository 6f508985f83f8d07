//! Prometheus metrics.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use foregate_cluster::Cluster;
use foregate_engine::SuppressedBy;
use foregate_engine::config::{Config, Mode};
use foregate_engine::weakened::UnknownMutator;
use foregate_model::Kind;
use foregate_report::Report;
use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

use super::latency::Latency;
use super::namespace_findings::{self, NamespaceFindings};
use super::registration::Registration;

type Labels<const N: usize> = [(&'static str, &'static str); N];
type MutatorLabel = [(&'static str, String); 1];
/// A gauge that is absent until it has a value, so that no alert takes it for zero.
type Optional = Family<Vec<(&'static str, &'static str)>, Gauge>;

/// Only a dry run has the label `dry_run`, so that the other series keep their identity.
type Decisions = Family<Vec<(&'static str, &'static str)>, Counter>;

pub struct Metrics {
    registry: Registry,
    decisions: Decisions,
    would_be: Decisions,
    trouble: Family<Labels<1>, Counter>,
    weakened: Family<MutatorLabel, Counter>,
    unknown_mutators: Family<MutatorLabel, Gauge>,
    pub(crate) validate_latency: Latency,
    pub(crate) mutate_latency: Latency,
    known: Family<Labels<2>, Gauge>,
    set_aside: Family<Labels<2>, Gauge>,
    cache_age: Gauge,
    /// When each kind's watch was last seen working.
    watched_at: Mutex<BTreeMap<Kind, Instant>>,
    aws_read: Optional,
    certificate_expiry: Optional,
    reloads: Family<Labels<1>, Gauge>,
    mode: Family<Labels<1>, Gauge>,
    scopes: Family<Labels<1>, Gauge>,
    registered: Optional,
    trusted: Optional,
    pub(crate) validate_called: Gauge,
    pub(crate) mutate_called: Gauge,
    audit_findings: Family<Labels<3>, Gauge>,
    audit_namespace_findings: NamespaceFindings,
    audit_suppressed: Family<Labels<1>, Gauge>,
    audit_time: Optional,
}

impl Default for Metrics {
    fn default() -> Self {
        fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
            let metric = M::default();
            registry.register(name, help, metric.clone());
            metric
        }
        let mut registry = Registry::with_prefix("foregate");
        let all = &mut registry;
        let build: Family<Labels<1>, Gauge> = add(all, "build_info", "Always 1, with the version as a label");
        build.get_or_create(&[("version", env!("CARGO_PKG_VERSION"))]).set(1);
        let called: Family<Labels<1>, Gauge> =
            add(all, "webhook_last_call_timestamp_seconds", "When this replica was last sent a review; 0 for never");
        let [validate_called, mutate_called] =
            ["validate", "mutate"].map(|hook| called.get_or_create(&[("webhook", hook)]).clone());
        Self {
            validate_called,
            mutate_called,
            would_be: add(all, "would_be_decisions", "What enforcement would have done about findings in warn mode"),
            mode: add(all, "mode", "1 for the mode that holds outside all scopes"),
            scopes: add(all, "scopes", "Scopes of the configuration, by their mode"),
            registered: add(all, "webhook_registered", "Whether a webhook configuration names this installation"),
            trusted: add(all, "webhook_trusted", "Whether its CA bundle vouches for the served certificate"),
            audit_findings: add(all, "audit_findings", "Findings of this replica's latest periodic audit"),
            audit_namespace_findings: add(
                all,
                "audit_namespace_findings",
                "Findings of the latest audit, by namespace",
            ),
            audit_suppressed: add(all, "audit_suppressed", "Findings that were suppressed in that audit"),
            audit_time: add(all, "audit_timestamp_seconds", "When this replica last audited the cluster"),
            decisions: add(all, "decisions", "Findings at admission, by rule and action"),
            trouble: add(all, "trouble", "Reviews that were let through because of Foregate's own trouble"),
            weakened: add(all, "weakened", "Findings that only warned because of an unknown mutator"),
            unknown_mutators: add(all, "unknown_mutator", "1 for each unknown mutator that weakens enforcement"),
            validate_latency: add(all, "validate_duration_seconds", "Time to answer a validating review"),
            mutate_latency: add(all, "mutate_duration_seconds", "Time to answer a mutating review"),
            known: add(all, "kind_known", "Whether a kind is being watched, so that rules can use it"),
            set_aside: add(
                all,
                "objects_set_aside",
                "Objects whose shape is unexpected, and that rules take as unknown",
            ),
            cache_age: add(all, "cache_age_seconds", "How long a watch that once worked has been broken, at most"),
            watched_at: Mutex::default(),
            aws_read: add(all, "aws_refresh_timestamp_seconds", "When the facts from AWS were last read"),
            certificate_expiry: add(all, "certificate_expiry_timestamp_seconds", "When the served certificate expires"),
            reloads: add(all, "reload_successful", "Whether the latest content of a file is in use"),
            registry,
        }
    }
}

impl Metrics {
    pub(crate) fn count_decision(&self, rule: &'static str, action: &'static str, is_dry_run: bool) {
        count(&self.decisions, rule, action, is_dry_run);
    }

    pub(crate) fn count_would_be(&self, rule: &'static str, action: &'static str, is_dry_run: bool) {
        count(&self.would_be, rule, action, is_dry_run);
    }

    pub(crate) fn observe_rollout(&self, config: &Config, registrations: &[Registration]) {
        for mode in [Mode::Enforce, Mode::Warn] {
            let scopes = (0..config.scopes.len()).filter(|at| config.mode_in(Some(*at)) == mode).count();
            self.mode.get_or_create(&[("mode", mode.name())]).set((config.mode == mode).into());
            self.scopes.get_or_create(&[("mode", mode.name())]).set(scopes.try_into().unwrap_or(i64::MAX));
        }
        for webhook in ["validate", "mutate"] {
            let labels = vec![("webhook", webhook)];
            let seen = registrations.iter().find(|each| each.webhook == webhook);
            for (gauge, value) in [
                (&self.registered, seen.map(|each| each.is_registered)),
                (&self.trusted, seen.map(|each| each.is_trusted)),
            ] {
                match value {
                    Some(value) => drop(gauge.get_or_create(&labels).set(value.into())),
                    None => drop(gauge.remove(&labels)),
                }
            }
        }
    }

    pub(crate) fn observe_audit(&self, report: &Report) {
        self.audit_findings.clear();
        for entry in &report.entries {
            let labels =
                [("rule", entry.judged.rule), ("severity", entry.level()), ("action", entry.judged.action().name())];
            self.audit_findings.get_or_create(&labels).inc();
        }
        let findings = report.entries.iter().map(|entry| (&*entry.judged.object.namespace, entry.judged.severity()));
        namespace_findings::observe(&self.audit_namespace_findings, findings);
        for by in [SuppressedBy::Annotation, SuppressedBy::Configuration] {
            let count = report.suppressed.iter().filter(|each| each.by == by).count();
            self.audit_suppressed.get_or_create(&[("by", by.name())]).set(count.try_into().unwrap_or(i64::MAX));
        }
        self.audit_time.get_or_create(&Vec::new()).set(Timestamp::now().as_second());
    }

    pub(crate) fn count_weakened(&self, mutator: &str) {
        self.weakened.get_or_create(&mutator_label(mutator)).inc();
    }

    pub(crate) fn observe_mutators(&self, unknown: &BTreeSet<UnknownMutator>) {
        self.unknown_mutators.clear();
        for mutator in unknown {
            self.unknown_mutators.get_or_create(&mutator_label(&mutator.name)).set(1);
        }
    }

    pub(crate) fn count_trouble(&self, reason: &'static str) {
        self.trouble.get_or_create(&[("reason", reason)]).inc();
    }

    pub(crate) fn reloads(&self, what: &'static str) -> Reloads {
        let reloads = Reloads { what, successful: self.reloads.get_or_create(&[("file", what)]).clone() };
        reloads.record(true);
        reloads
    }

    /// Notes which watches work, and returns the age of the stalest kind. A kind that was never readable has no age.
    pub(crate) fn observe_cache(&self, cluster: &Cluster) -> Duration {
        let now = Instant::now();
        let mut watched_at = self.watched_at.lock();
        watched_at.extend(Kind::watched().filter(|kind| cluster.knowledge.is_current(*kind)).map(|kind| (kind, now)));
        watched_at.values().min().map(|oldest| now.saturating_duration_since(*oldest)).unwrap_or_default()
    }

    pub fn encode(&self, cluster: &Cluster, certificate_expiry: Option<Timestamp>) -> Result<String, std::fmt::Error> {
        for kind in cluster.kinds.all().filter(|kind| kind.is_watched()) {
            let labels = [("group", kind.group()), ("kind", kind.name())];
            self.known.get_or_create(&labels).set(cluster.knowledge.is_current(kind).into());
            let unparsed = cluster.knowledge.set_aside().filter(|unparsed| unparsed.id.kind == kind).count();
            self.set_aside.get_or_create(&labels).set(unparsed.try_into().unwrap_or(i64::MAX));
        }
        self.cache_age.set(self.observe_cache(cluster).as_secs().try_into().unwrap_or(i64::MAX));
        for (gauge, time) in [(&self.aws_read, cluster.aws_read_at), (&self.certificate_expiry, certificate_expiry)] {
            if let Some(time) = time {
                gauge.get_or_create(&Vec::new()).set(time.as_second());
            }
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}

fn mutator_label(name: &str) -> MutatorLabel {
    [("mutator", label_value(name))]
}

/// The library does not escape a value, and a name from a cluster's file may hold anything.
pub(super) fn label_value(name: &str) -> String {
    name.replace(['"', '\\', '\n'], "?")
}

fn count(decisions: &Decisions, rule: &'static str, action: &'static str, is_dry_run: bool) {
    let labels = [("rule", rule), ("action", action)].into_iter().chain(is_dry_run.then_some(("dry_run", "true")));
    decisions.get_or_create(&labels.collect()).inc();
}

/// Where the reloads of one file are recorded.
pub struct Reloads {
    pub what: &'static str,
    successful: Gauge,
}

impl Reloads {
    pub(crate) fn record(&self, is_successful: bool) {
        self.successful.set(is_successful.into());
    }
}
