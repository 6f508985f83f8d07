use foregate_model::FieldPath;

use super::symptom::seen;
use crate::analysis::health::unfinished::Unfinished;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "status/unfinished",
    summary: "`foregate wait` has given up on an object",
    documentation: "\
Only `wait` reports this, for an object that is not done and that no other finding explains. Either the time ran out, \
or the object cannot finish: it does not exist, it is paused, or an earlier pod holds it up. The finding says how far \
the object came and what it was waiting for.

If it only needs more time, raise `--timeout`.",
    patches: &[],
    on: &[On::Awaited(check)],
};

fn check(unfinished: &Unfinished, context: &mut Context) {
    let finding = seen(FieldPath::of("status"), &unfinished.outcome);
    context.report(finding.all_evidence(unfinished.evidence.clone()).fix(&unfinished.cure));
}
