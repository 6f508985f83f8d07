//! Accounts for a review in the log, the metrics and the API server's audit log.

use foregate_engine::{Action, Judged, Lapse, Outcome, Suppressed};

use super::metrics::Metrics;
use super::request::Request;
use super::wording::rule_list;

/// Returns the audit annotations.
pub fn record(request: &Request, outcome: &Outcome, metrics: &Metrics) -> Vec<(&'static str, String)> {
    let lapsed = || outcome.lapsed.iter().filter(|each| each.lapse != Lapse::Unused);
    if outcome.findings.is_empty() && outcome.suppressed.is_empty() && lapsed().next().is_none() {
        return Vec::new();
    }
    let uid = &*request.uid;
    let operation = &*request.operation;
    let user = request.sender().username;
    let dry_run = request.is_dry_run();
    let mode = outcome.mode.name();
    for judged in &outcome.findings {
        let rule = judged.rule;
        let action = judged.action().name();
        let would = judged.would().map(Action::name);
        metrics.count_decision(rule, action, dry_run);
        if let Some(action) = would {
            metrics.count_would_be(rule, action, dry_run);
        }
        let weakened_by = judged.weakened_by().map(|mutator| mutator.name.as_str());
        if let Some(mutator) = weakened_by {
            metrics.count_weakened(mutator);
        }
        let object = &judged.object;
        let verdict = judged.finding.verdict.name();
        let finding = judged.message();
        tracing::info!(uid, operation, dry_run, user, mode, rule, action, would, %object, verdict, finding, weakened_by, "decision");
    }
    for Suppressed { judged, reason, until, .. } in &outcome.suppressed {
        let rule = judged.rule;
        let object = &judged.object;
        let would = judged.enforced().name();
        let verdict = judged.finding.verdict.name();
        let finding = judged.message();
        let action = "ignore";
        tracing::info!(uid, operation, dry_run, user, mode, rule, action, would, %object, verdict, finding, reason, until, "exception");
    }
    for each in lapsed() {
        tracing::info!(uid, operation, dry_run, user, rule = each.rule, object = %each.object, why = each.why, "lapsed exception");
    }
    let mut ignored: Vec<&'static str> = outcome.suppressed.iter().map(|each| each.judged.rule).collect();
    ignored.dedup();
    for rule in ignored.iter() {
        metrics.count_decision(rule, "ignore", dry_run);
    }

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
