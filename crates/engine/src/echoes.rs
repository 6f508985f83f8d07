//! One fault, once: drops the findings of a batch that say what another one says.

use std::collections::{BTreeMap, BTreeSet};

use foregate_model::{Effect, FieldPath, Finding, ObjectRef, Verdict};

use crate::Suppressed;
use crate::batch::Batch;

impl Batch {
    /// Of a fault that was found from both sides, keeps the side that the user has at hand, or else the first-hand one.
    pub(crate) fn drop_echoes(&mut self, is_at_hand: impl Fn(&ObjectRef) -> bool) {
        self.suppressed.retain(|Suppressed { judged, .. }| judged.finding.echo_of().is_none_or(|id| !is_at_hand(id)));
        let first_hand = self.findings.iter().filter(|judged| !judged.finding.is_echo);
        let originals: BTreeSet<_> = first_hand.map(|judged| judged.fault()).collect();
        let mut replaced = BTreeSet::new();
        self.findings.retain(|judged| {
            let Some(other) = judged.finding.echo_of() else { return true };
            let original = (judged.rule, other.clone(), judged.finding.key.clone());
            // The other side is at hand and says nothing only if it is exempt. That holds for its own namespace alone.
            let is_foreign = other.namespace != judged.object.namespace;
            let keeps_echo = !is_at_hand(other) || is_foreign && !originals.contains(&original);
            if keeps_echo {
                replaced.insert(original);
            }
            keeps_echo
        });
        self.findings.retain(|judged| judged.finding.is_echo || !replaced.contains(&judged.fault()));
    }

    /// Of the findings about one refusal, keeps the one that explains most: a rule's own, then validation's, and last
    /// the API server's words.
    pub(crate) fn drop_explained_refusals(&mut self) {
        let rank = |finding: &Finding| (finding.is_from_dry_run, finding.is_from_validation);
        let mut explained: BTreeMap<ObjectRef, Vec<(FieldPath, _)>> = BTreeMap::new();
        for judged in self.findings.iter().chain(self.suppressed.iter().map(|each| &each.judged)) {
            let finding = &judged.finding;
            let is_refusal = matches!(finding.effect, Effect::Refused | Effect::PodsRefused | Effect::OverQuota);
            if is_refusal && !finding.is_from_dry_run && finding.verdict != Verdict::Suspect {
                explained.entry(judged.object.clone()).or_default().push((finding.field.clone(), rank(finding)));
            }
        }
        self.findings.retain(|judged| {
            let finding = &judged.finding;
            // Validation names the very field, so a finding about a larger part of the object is another fault.
            let is_same_place = |field: &FieldPath| {
                if finding.is_from_dry_run { field.overlaps(&finding.field) } else { *field == finding.field }
            };
            let mut others = explained.get(&judged.object).into_iter().flatten();
            !others.any(|(field, other_rank)| *other_rank < rank(finding) && is_same_place(field))
        });
    }
}
