//! Warns of what a deletion, or a write that takes something away, does to other objects. It never denies.

use std::collections::BTreeSet;
use std::time::Instant;

use foregate_engine::victims::{NAMED, ObjectChange, USER_LIMIT};
use foregate_engine::{Apply, Outcome, Webhook};
use foregate_model::kinds::kind::Trait;
use foregate_model::values::text::count;
use foregate_model::{Kind, Object, ObjectRef};

use super::admission::{Admission, LARGE};
use super::context::{AdmissionContext, Operation};
use super::request::{Request, Version};
use super::response::Response;
use super::{confirm, context, ledger, wording};

/// They delete only what follows from another deletion.
pub(super) const CLEANERS: [&str; 3] = [
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:serviceaccount:kube-system:namespace-controller",
    "system:kube-controller-manager",
];

impl Admission {
    /// Adds to the answer, but nothing that it already says by the same rule.
    pub(super) async fn warn_of_victims(
        &self,
        request: &Request<'_>,
        kind: Kind,
        arrived: Instant,
        response: &mut Response,
    ) {
        let is_foreseen = match &*request.operation {
            "CREATE" => kind.has(Trait::WarnsOnCreate),
            "UPDATE" => kind.has(Trait::WarnsOnUpdate),
            "DELETE" => kind.has(Trait::WarnsOnDelete),
            _ => false,
        };
        if !is_foreseen || request.is_for_subresource() || response.denial.is_some() || !self.is_ready() {
            return;
        }
        let is_large = request.unread_size() > LARGE;
        let open = || self.open_object_change(request, kind);
        let Some(context) = (if is_large { context::aside(open).await.flatten() } else { open() }) else { return };
        let mut outcome = confirm::judge(&context, self.reads.as_ref(), None, None, &self.cluster, arrived).await;
        outcome
            .findings
            .retain(|judged| !response.warnings.iter().any(|line| line.starts_with(&wording::line(judged.rule, ""))));
        let (Operation::ObjectChange(object_change), false) = (&context.reviewed, outcome.findings.is_empty()) else {
            return;
        };
        response.warnings.extend(warnings(object_change, &outcome));
        outcome.findings.truncate(NAMED);
        outcome.mode = self.mode_for(request);
        for (key, rules) in ledger::record(request, &outcome, &self.metrics) {
            if response.audit.iter().all(|(known, _)| *known != key) {
                response.audit.push((key, rules));
            }
        }
    }

    /// What cannot be read passes in silence, since nobody asked for a check of it.
    fn open_object_change(&self, request: &Request, kind: Kind) -> Option<AdmissionContext> {
        let engine = self.engine.load_full();
        let sender = request.sender();
        let old = self.parse(request, kind, Version::Old).ok()?;
        let new = self.parse(request, kind, Version::New).ok()?;
        let is_from_a_tool = request.is_from_a_tool(new.as_ref().or(old.as_ref())?.meta());
        let object_change = ObjectChange { old, new, is_from_a_tool };
        let namespace = home(object_change.object()?);
        if self.is_exempt(namespace, &engine) || CLEANERS.contains(&&*sender.username) {
            return None;
        }
        Some(AdmissionContext {
            reviewed: Operation::ObjectChange(object_change),
            engine,
            cluster: self.cluster.current(),
            webhook: Webhook::Validating,
            sender: None,
            apply: Apply::default(),
            is_large: false,
        })
    }
}

fn home(object: &Object) -> &str {
    if object.kind() == Kind::Namespace { &object.meta().name } else { &object.meta().namespace }
}

/// A line that names the victims, and one with what happens to the first. A tenant learns no name of another namespace.
fn warnings(object_change: &ObjectChange, Outcome { findings, more_victims, .. }: &Outcome) -> Vec<String> {
    let Some(object) = object_change.object() else { return Vec::new() };
    let may_tell = |id: &ObjectRef| home(object).is_empty() || id.namespace == home(object);
    let victims: BTreeSet<&ObjectRef> = findings.iter().map(|judged| &judged.object).chain(more_victims).collect();
    let named: Vec<String> = victims.iter().filter(|id| may_tell(id)).take(NAMED).map(ToString::to_string).collect();
    let all = victims.len();
    let number = format!(
        "{}{}",
        if all >= USER_LIMIT && more_victims.is_empty() { "at least " } else { "" },
        count(all, "object")
    );
    let who = match all - named.len() {
        _ if named.is_empty() => format!("{number} in other namespaces"),
        0 => format!("{number}: {}", named.join(", ")),
        rest => format!("{number}: {} and {rest} more", named.join(", ")),
    };
    let verb = if object_change.new.is_some() { "applying" } else { "deleting" };
    let first = findings
        .iter()
        .find(|judged| may_tell(&judged.object))
        .map(|judged| wording::line(judged.rule, &judged.message()));
    [wording::line("impact", &format!("{verb} {} breaks {who}", object.id()))].into_iter().chain(first).collect()
}
