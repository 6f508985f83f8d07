//! The path patterns of an ALB's rules.

use foregate_model::kinds::ingress::IngressPath;
use foregate_model::values::version::Release;

use super::owner::Alb;
use crate::analysis::annotations::syntax::parse_bool;

/// The release that brought regular expressions and transforms.
pub(crate) const REGEX_SINCE: Release = (2, 14, 1);

/// The patterns that an ALB's rule has for a path. None match every path.
pub fn patterns(route: &IngressPath) -> Vec<String> {
    let stem = route.path.strip_suffix('/').unwrap_or(route.path);
    match route.path_type {
        _ if route.path.is_empty() => Vec::new(),
        "Prefix" if stem.is_empty() => vec!["/*".to_owned()],
        "Prefix" => vec![stem.to_owned(), format!("{stem}/*")],
        _ => vec![route.path.to_owned()],
    }
}

impl Alb<'_> {
    pub(crate) fn is_regex(&self, route: &IngressPath) -> bool {
        !route.is_literal()
            && !self.predates(REGEX_SINCE)
            && self.annotation("use-regex-path-match").and_then(parse_bool) == Some(true)
    }
}
