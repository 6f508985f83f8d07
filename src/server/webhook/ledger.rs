//! Accounts for a review in the log, the metrics and the API server's audit log.

use super::metrics::Metrics;
use super::request::Request;
use super::wording::rule_list;
use crate::engine::{Action, Judged, Lapse, Outcome, Suppressed};

/// Returns the audit annotations.
pub fn record(request: &Request, outcome: &Outcome, metrics: &Metrics) -> Vec<(&'static str, String)> {
    let lapsed = || outcome.lapsed.iter().filter(|each| each.lapse != Lapse::Unused);
    if outcome.findings.is_empty() && outcome.suppressed.is_empty() && lapsed().next().is_none() {
        return Vec::new();
    }
    let (uid, operation, user) = (&*request.uid, &*request.operation, request.sender().username);
    let (dry_run, mode) = (request.is_dry_run(), outcome.mode.name());
    for judged in &outcome.findings {
        let (rule, action, would) = (judged.rule, judged.action().name(), judged.would().map(Action::name));
        metrics.count_decision(rule, action, dry_run);
        would.into_iter().for_each(|action| metrics.count_would_be(rule, action, dry_run));
        let weakened_by = judged.weakened_by().map(|mutator| mutator.name.as_str());
        if let Some(mutator) = weakened_by {
            metrics.count_weakened(mutator);
        }
        let (object, verdict, finding) = (&judged.object, judged.finding.verdict.name(), judged.message());
        tracing::info!(uid, operation, dry_run, user, mode, rule, action, would, %object, verdict, finding, weakened_by, "decision");
    }
    for Suppressed { judged, reason, until, .. } in &outcome.suppressed {
        let (rule, object, would) = (judged.rule, &judged.object, judged.enforced().name());
        let (verdict, finding, action) = (judged.finding.verdict.name(), judged.message(), "ignore");
        tracing::info!(uid, operation, dry_run, user, mode, rule, action, would, %object, verdict, finding, reason, until, "exception");
    }
    for each in lapsed() {
        tracing::info!(uid, operation, dry_run, user, rule = each.rule, object = %each.object, why = each.why, "lapsed exception");
    }
    let mut ignored: Vec<&'static str> = outcome.suppressed.iter().map(|each| each.judged.rule).collect();
    ignored.dedup();
    ignored.iter().for_each(|rule| metrics.count_decision(rule, "ignore", dry_run));

    let rules = |is_it: &dyn Fn(&Judged) -> bool| {
        rule_list(outcome.findings.iter().filter(|each| is_it(each)).map(|each| each.rule))
    };
    let done = |action| rules(&|judged| judged.action() == action);
    let withheld = |action: Action| rules(&|judged| judged.would() == Some(action));
    let all = [
        ("denied", done(Action::Deny)),
        ("warned", done(Action::Warn)),
        ("patched", done(Action::Patch)),
        ("would-deny", withheld(Action::Deny)),
        ("would-patch", withheld(Action::Patch)),
        ("ignored", rule_list(ignored)),
    ];
    all.into_iter().filter(|(_, rules)| !rules.is_empty()).collect()
}
