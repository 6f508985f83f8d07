//! Whether a ReferenceGrant lets one namespace refer to an object of another.

use foregate_cluster::View;
use foregate_model::kinds::gateway::{GROUP, ReferenceGrant};
use foregate_model::values::text::list;
use foregate_model::{FieldPath, Finding, Kind};

/// A reference from an object of the Gateway API.
#[derive(Clone, Copy)]
pub struct GatewayReference<'a> {
    pub from: (Kind, &'a str),
    pub to: (Kind, &'a str),
    pub name: &'a str,
}

impl GatewayReference<'_> {
    /// `None` if the grants are not known.
    pub(crate) fn is_granted(self, view: View) -> Option<bool> {
        if self.from.1 == self.to.1 {
            return Some(true);
        }
        let mut grants = view.reference_grants().in_namespace(self.to.1);
        let is_granted = grants.any(|grant| {
            view.spend(grant.spec.from.len() + grant.spec.to.len())
                && self.is_named_by(grant)
                && self.is_covered_by(grant)
        });
        if is_granted || grants.is_complete { Some(is_granted) } else { None }
    }

    fn is_named_by(self, grant: &ReferenceGrant) -> bool {
        grant
            .spec
            .from
            .iter()
            .any(|from| from.group == GROUP && from.kind == self.from.0.name() && from.namespace == self.from.1)
    }

    fn is_covered_by(self, grant: &ReferenceGrant) -> bool {
        grant.spec.to.iter().any(|to| {
            let is_of_group = to.group == self.to.0.group() || to.group == "core" && self.to.0.group().is_empty();
            is_of_group && to.kind == self.to.0.name() && (to.name.is_empty() || to.name == self.name)
        })
    }

    /// A finding that waits for the grant, with the nearest one that there is. `effect` is what happens without it.
    pub fn refusal(self, field: FieldPath, effect: &str, view: View) -> Finding {
        let (from_kind, from) = self.from;
        let (to_kind, to) = self.to;
        let name = self.name;
        let grants = |namespace| view.hints().reference_grants().in_namespace(namespace);
        let misplaced = grants(from).find(|grant| self.is_covered_by(grant)).map(|grant| {
            format!("ReferenceGrant {} is in namespace {from}, but a grant counts only in the namespace that is referred to", grant.metadata.name)
        });
        let nearest = grants(to).filter(|_| view.may_tell_of(to)).find_map(|grant| {
            let kinds = grant
                .spec
                .from
                .iter()
                .filter(|each| each.namespace == from)
                .map(|each| format!("{}.{}", each.kind, each.group));
            let fault = match (self.is_named_by(grant), kinds.clone().next()) {
                (true, _) => format!("does not list {to_kind} {name} under `to`"),
                (false, Some(_)) => format!("is for {}, not {from_kind}.{GROUP}", list(kinds)),
                (false, None) => {
                    self.is_covered_by(grant).then(|| format!("does not list namespace {from} under `from`"))?
                }
            };
            Some(format!("ReferenceGrant {to}/{} {fault}", grant.metadata.name))
        });
        Finding::waits(field, format!("{effect}: no ReferenceGrant lets it refer to {to_kind} {to}/{name}"))
            .note("another namespace")
            .key(format!("{to_kind}/{to}/{name}"))
            .all_evidence(misplaced.into_iter().chain(nearest))
            .fix(format!(
                "create a ReferenceGrant in namespace {to} with from: [{{group: {GROUP}, kind: {from_kind}, namespace: {from}}}] and to: [{{group: {:?}, kind: {to_kind}}}]",
                to_kind.group()
            ))
    }
}
