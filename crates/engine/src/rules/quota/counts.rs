//! Quotas on objects other than pods.

use foregate_cluster::View;
use foregate_model::kinds::policy::ResourceQuota;
use foregate_model::values::quantity::Quantity;
use foregate_model::{Effect, FieldPath, Finding, Object, Verdict};

use crate::rules::Context;

/// A quota with scopes counts only pods.
pub fn unscoped<'a>(namespace: &str, view: View<'a>) -> impl Iterator<Item = &'a ResourceQuota> {
    let all = view.quotas().in_namespace(namespace);
    all.filter(|quota| quota.spec.scopes.is_empty() && quota.spec.scope_selector.match_expressions.is_empty())
}

/// By the status of the stored quota, since a manifest of it has none.
pub fn used(key: &str, quota: &ResourceQuota, context: &Context) -> Quantity {
    let stored = context.before().quotas().get(&quota.metadata.namespace, &quota.metadata.name).found();
    stored.map_or(Quantity::ZERO, |stored| stored.status.used.amount(key))
}

/// Whether applying the files creates the object.
pub fn is_created(object: &Object, context: &Context) -> bool {
    context.stored().is_some_and(|stored| stored.object(&object.id()).is_absent())
}

/// One key of a quota that has too little left.
pub struct Shortage<'a> {
    pub quota: &'a ResourceQuota,
    pub key: &'a str,
    pub hard: Quantity,
    pub used: Quantity,
    /// The least that is of any use, and all that is needed.
    pub needed: (Quantity, Quantity),
}

impl<'a> Shortage<'a> {
    /// The first of each quota. `needed` gives the least and the whole amount for a key.
    pub fn all(namespace: &str, context: &Context<'a>, needed: impl Fn(&str) -> (Quantity, Quantity)) -> Vec<Self> {
        let first = |quota: &'a ResourceQuota| {
            quota.spec.hard.iter().find_map(|(key, &hard)| {
                let needed = Some(needed(key)).filter(|(_, whole)| whole.is_positive())?;
                let used = used(key, quota, context);
                if used + needed.1 <= hard {
                    return None;
                }
                Some(Self { quota, key, hard, used, needed })
            })
        };
        unscoped(namespace, context.view).filter_map(first).collect()
    }

    /// `outcome` is followed by the cause.
    pub fn finding(&self, field: FieldPath, outcome: &str, effect: Effect) -> Finding {
        let name = &self.quota.metadata.name;
        let key = self.key;
        let [hard, used, whole, enough] =
            [self.hard, self.used, self.needed.1, self.used + self.needed.1].map(|each| each.of(key));
        let verdict = if self.needed.0 > self.hard { Verdict::Fails } else { Verdict::Waits };
        Finding::new(verdict, field, outcome)
            .because(format!("ResourceQuota {name} has too little {key} left"))
            .key(format!("{name}/{key}"))
            .evidence(format!("{key}: the quota allows {hard}, {used} is used, and this needs {whole}"))
            .fix(format!("raise {key} in the quota to at least {enough}, or free some of it"))
            .limited_by_quota(&self.quota.metadata, key)
            .effect(effect)
    }
}
