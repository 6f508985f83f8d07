//! The listeners that an Ingress has.

use super::owner::Alb;
use crate::analysis::annotations::listeners::{self, Listener};
use crate::analysis::annotations::syntax::{items, parse_bool};

impl Alb<'_> {
    pub fn has_certificate(&self) -> bool {
        self.setting("certificate-arn").is_some_and(|list| items(list).next().is_some())
            || self.annotation("create-acm-cert").and_then(parse_bool) == Some(true)
    }

    /// `None` if `listen-ports` is malformed.
    pub fn listeners(&self) -> Option<Vec<Listener>> {
        let is_https = self.has_certificate();
        match self.annotation("listen-ports") {
            Some(written) => listeners::parse(written).ok(),
            None => Some(vec![Listener { port: if is_https { 443 } else { 80 }, is_https }]),
        }
    }

    /// The listeners that carry its rules. Once any member of the group redirects, HTTP listeners carry none.
    pub fn serving_listeners(&self, siblings: &[Alb]) -> Vec<Listener> {
        let redirects = siblings.iter().chain([self]).any(|member| member.setting("ssl-redirect").is_some());
        self.listeners().into_iter().flatten().filter(|listener| listener.is_https || !redirects).collect()
    }
}
