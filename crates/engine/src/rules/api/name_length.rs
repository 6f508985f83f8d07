use foregate_model::values::text::count;
use foregate_model::{Doubt, FieldPath, Kind};

use super::refusal;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "api/name-length",
    summary: "A workload's name is too long for the labels that are made from it",
    documentation: "\
A label's value has at most 63 characters.

- A StatefulSet labels its pods with its name and a hash of up to ten characters. With a name of more than 52, it is \
accepted and its pods are refused. A hash can be shorter, so the rule denies only from 58.
- The API server refuses a Job whose name has more than 63 characters, and a CronJob with more than 52.

Shorten the name.",
    patches: &[],
    on: &[On::Workload(check)],
};

const LONGEST_VALUE: usize = 63;
/// A dash, and a hash or a time.
const SUFFIX: usize = 11;
/// One hash in 43,000 is short enough for this.
const HOPELESS: usize = 58;

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let length = pods.workload.metadata.name.len();
    let longest = match workload.kind {
        Kind::StatefulSet | Kind::CronJob => LONGEST_VALUE - SUFFIX,
        // With a selector of its own it gets no such label.
        Kind::Job if workload.spec.selector.is_none() => LONGEST_VALUE,
        _ => return,
    };
    if length <= longest || workload.metadata.name == workload.metadata.generate_name {
        return;
    }
    let field = FieldPath::of("metadata.name");
    let cause = format!("its name has {length} characters, and a {}'s may have {longest}", workload.kind);
    let finding = match workload.kind {
        Kind::StatefulSet => refusal::of_pods(field, &cause)
            .evidence(format!(
                "its pods' label controller-revision-hash is the name and a hash, and holds {LONGEST_VALUE} characters"
            ))
            .doubt(
                Doubt::Partial,
                (length < HOPELESS).then(|| "it works for a template whose hash happens to be short".to_owned()),
            ),
        _ => refusal::of_object(field, &cause),
    };
    context.report(finding.fix(format!("shorten the name by {}", count(length - longest, "character"))));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn named(kind: &str, length: usize) -> String {
        let version = if kind == "StatefulSet" { "apps/v1" } else { "batch/v1" };
        object(version, kind, &"n".repeat(length), "")
    }

    #[test]
    fn a_stateful_set_leaves_room_for_its_hash() {
        assert_says(&caught(RULE.id, "", &named("StatefulSet", 58)), &["Fails Deny", "by 6 characters"]);
        assert_says(&caught(RULE.id, "", &named("StatefulSet", 53)), &["Fails Warn", "happens to be short"]);
        assert_quiet(RULE.id, "", &named("StatefulSet", 52));
    }

    #[test]
    fn jobs_are_refused_at_once() {
        assert_says(&caught(RULE.id, "", &named("CronJob", 53)), &["Fails Warn", "refused by the API server"]);
        assert_says(&caught(RULE.id, "", &named("Job", 64)), &["may have 63"]);
        assert_quiet(RULE.id, "", &named("Job", 63));
    }
}
