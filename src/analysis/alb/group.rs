//! The Ingresses that share one ALB.

use super::owner::{Alb, params_of};
use crate::cluster::View;
use crate::cluster::indexes::Token;
use crate::cluster::record::Scope;
use crate::model::Kind;
use crate::model::ingress::{CLASS_ANNOTATION, Ingress};

/// An ALB takes 100 target groups, so a working group is seldom larger.
pub const MEMBER_LIMIT: usize = 128;

impl<'a> Alb<'a> {
    /// The other members of its group, in the order in which their rules are tried.
    pub fn siblings(&self, view: View<'a>) -> Vec<Alb<'a>> {
        let Some(group) = self.group_name() else { return Vec::new() };
        // Members come from any namespace, but those of one apply are in ours.
        view.counts_as_read(Kind::Ingress, Scope::Namespace(self.namespace()));
        let classes = view
            .ingress_classes()
            .all()
            .filter(|class| params_of(class, view).and_then(|each| each.spec.value("group.name")) == Some(group));
        let by_class =
            classes.flat_map(|class| [Some(class.metadata.name.as_str()), class.is_default().then_some("")]).flatten();
        let tokens = by_class.map(|name| Token::new("class", "", name)).chain([Token::new("group", "", group)]);
        let others = tokens.flat_map(|token| view.ingresses().indexed(token)).filter(|other| {
            (&other.metadata.namespace, &other.metadata.name)
                != (&self.ingress.metadata.namespace, &self.ingress.metadata.name)
                && !other.metadata.is_terminating()
        });
        let members = others.filter_map(|other| self.view_of(other, view));
        let mut members: Vec<Alb> = members
            .filter(|other| other.group_name() == Some(group) && other.is_auto_mode == self.is_auto_mode)
            .take(MEMBER_LIMIT)
            .collect();
        members.sort_by_cached_key(Alb::rank);
        members.dedup_by(|a, b| std::ptr::eq(a.ingress, b.ingress));
        members
    }

    /// Most members name the same class, which then needs no second look.
    fn view_of(&self, other: &'a Ingress, view: View<'a>) -> Option<Self> {
        let written = |each: &'a Ingress| (each.metadata.annotation(CLASS_ANNOTATION), &each.spec.ingress_class_name);
        if written(other) == written(self.ingress) {
            Some(Self { ingress: other, ..*self })
        } else {
            Self::of(other, view)
        }
    }

    pub fn order(&self) -> i32 {
        self.annotation("group.order").and_then(|order| order.parse().ok()).unwrap_or(0)
    }

    pub fn rank(&self) -> (i32, String) {
        (self.order(), [self.namespace(), "/", &self.ingress.metadata.name].concat())
    }
}
