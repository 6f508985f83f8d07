//! One cause, once: a symptom that a rule explains becomes that rule's evidence.

use std::collections::HashMap;

use foregate_model::findings::finding::Explanation;
use foregate_model::findings::sentence::Evidence;
use foregate_model::{Effect, FieldPath, ObjectRef, Verdict, Weight};

use crate::decision::Observation;
use crate::{Judged, rules};

pub fn put_causes_for_symptoms(findings: &mut Vec<Judged>) {
    let (symptoms, mut causes): (Vec<Judged>, Vec<Judged>) =
        std::mem::take(findings).into_iter().partition(|judged| judged.finding.effect == Effect::Observed);
    let mut positions: HashMap<ObjectRef, Vec<usize>> = HashMap::new();
    for (at, cause) in causes.iter().enumerate().filter(|(_, cause)| !cause.is_lowered()) {
        positions.entry(cause.object.clone()).or_default().push(at);
    }
    for symptom in symptoms {
        let explanation = symptom.finding.explanation.as_deref().cloned().unwrap_or_default();
        let confirms_a_warning = symptom.is_error() && explanation.weight != Weight::Illustrates;
        let objects = [&symptom.object].into_iter().chain(&explanation.related);
        let ranked = objects.filter_map(|id| positions.get(id)).flatten().filter_map(|&at| {
            let cause = causes.get(at)?;
            if !cause.is_error() && !confirms_a_warning {
                return None;
            }
            Some((cause.severity(), rank(cause, &symptom, &explanation)?, at))
        });
        match ranked.min().and_then(|(.., at)| causes.get_mut(at)) {
            Some(cause) => confirm(cause, symptom),
            None if explanation.weight == Weight::Fault => findings.push(symptom),
            None => {}
        }
    }
    findings.append(&mut causes);
}

/// How well a finding accounts for a symptom, if at all.
fn rank(cause: &Judged, symptom: &Judged, explanation: &Explanation) -> Option<usize> {
    let container = |field: &FieldPath| {
        ["containers", "initContainers"].into_iter().find_map(|list| Some((list, field.position_in(list)?)))
    };
    let both = container(&cause.finding.field).zip(container(&symptom.finding.field));
    let position = explanation.rules.iter().position(|name| rules::is_named(cause.rule, name));
    position.filter(|_| both.is_none_or(|(one, other)| one == other))
}

fn confirm(cause: &mut Judged, symptom: Judged) {
    let subject = if cause.object == symptom.object { "it".to_owned() } else { symptom.object.to_string() };
    let finding = &mut cause.finding;
    let is_raw = symptom.finding.explanation.is_some_and(|explanation| explanation.is_raw);
    let details = symptom.finding.evidence.into_iter().filter(|line| !finding.evidence.contains(line));
    let details = details.map(|line| if is_raw { Evidence::detail(line.to_string()) } else { line });
    let seen: Vec<Evidence> =
        [Evidence::fact(format!("seen: {subject} {}", symptom.finding.outcome))].into_iter().chain(details).collect();
    finding.evidence.extend(seen);
    if finding.verdict == Verdict::Suspect {
        finding.verdict = symptom.finding.verdict;
    }
    cause.observation = Some(Observation::Confirmed);
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::status::*;
    use crate::rules::testing::*;

    fn rules_of(cluster: &str) -> Vec<String> {
        audited(cluster).iter().map(|judged| format!("{:?} {}", judged.severity(), judged.rule)).collect()
    }

    #[test]
    fn a_suspicion_is_raised_by_its_symptom_and_reported_in_its_place() {
        let spec = |status: &str| {
            app(
                "args: ['$(PORT_NUMBER)'], env: [{name: A, value: '$(PORT_NUMBER)'}, {name: PORT_NUMBER, value: x}]",
                "",
            ) + status
        };
        assert_eq!(rules_of(&spec("")), ["Warning container/variable"]);
        let found = audited(&spec(&pod("a", &crashed("exitCode: 2"))));
        assert_eq!(rules_of(&spec(&pod("a", &crashed("exitCode: 2")))), ["Error container/variable"]);
        assert_says(&describe(&found[0]), &["Fails Warn", "seen: it keeps crashing", "exits with 2"]);
    }

    #[test]
    fn the_schedulers_message_is_a_detail_only_beside_its_cause() {
        let refused = "phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable, message: 0/1 nodes are available}]";
        let pending = pod("a", refused).edit("nodeName: a, ", "");
        for (container, is_detail) in [("resources: {requests: {cpu: 64}}", true), ("", false)] {
            let found = audited(&(app(container, "") + &pending));
            let message = found[0].finding.evidence.iter().find(|line| line.to_string().contains("0/1 nodes"));
            assert_eq!(message.unwrap().is_detail(), is_detail, "{found:#?}");
        }
    }

    #[test]
    fn a_rule_that_cannot_cause_the_symptom_stays_beside_it() {
        let pulling = pod("a", &waiting("ImagePullBackOff", "not found"));
        let both = app("env: [{name: A, value: '$(PORT_NUMBER)'}, {name: PORT_NUMBER, value: x}]", "") + &pulling;
        assert_eq!(rules_of(&both), ["Error status/image-pull", "Warning container/variable"]);
    }

    #[test]
    fn fifty_crashing_pods_are_one_finding() {
        let pods: String = (0..50).map(|number| pod(&format!("p{number}"), &crashed("exitCode: 1"))).collect();
        let found = audited(&(app("", "") + &pods));
        assert_eq!(found.len(), 1);
        assert_says(&describe(&found[0]), &["Deployment default/api keeps crashing", "50 pods"]);
    }

    #[test]
    fn statuses_play_no_part_at_admission() {
        let cluster = cluster(&(app("", "") + &pod("a", &crashed("exitCode: 1"))));
        assert_eq!(judge_with("rules: {status: deny}", &cluster, &deployment("api", "", "")).len(), 0);
    }
}
