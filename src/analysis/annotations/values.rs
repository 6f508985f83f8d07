//! The types of annotation values, parsed as the load balancer controller parses them.

use std::net::IpAddr;

use super::problem::Problem;
use super::syntax::{items, pairs, parse_bool};
use super::{json, listeners};
use crate::model::aws::Cidr;
use crate::model::text::{list, nearest};

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Bool,
    /// A value outside the type is ignored instead of refused.
    Lenient(&'static Type),
    Int(i32, i32),
    OneOf(&'static [&'static str]),
    OneOfAnyCase(&'static [&'static str]),
    Cidrs,
    Addresses,
    Map,
    Tags,
    /// A map of AWS attributes, with the check of its keys and values.
    Attributes(fn(&str) -> Option<Problem>),
    Capacity,
    BalancerName,
    GroupName,
    Certificates,
    UrlPath,
    ListenPorts,
    MutualAuthentication,
    /// A JSON object with these fields.
    Object(&'static [&'static str]),
}

impl Type {
    pub fn problem(self, value: &str) -> Option<Problem> {
        let is_not = |what: &str| Problem::sure(format!("is {value:?}, which is not {what}"));
        let bad_item = |is_good: &dyn Fn(&str) -> bool| items(value).find(|item| !is_good(item));
        match self {
            Self::Text => None,
            Self::Bool => parse_bool(value).is_none().then(|| is_not("true or false").meaning(meant_bool(value))),
            Self::Lenient(inner) => inner.problem(value).map(|problem| Problem { is_sure: false, why: format!("{}, so it is ignored", problem.why), ..problem }),
            Self::Int(least, most) => {
                let fits = |text: &str| text.parse().is_ok_and(|number: i32| (least..=most).contains(&number));
                let bare = Some(value.trim().trim_end_matches('s')).filter(|bare| fits(bare));
                (!fits(value)).then(|| is_not(&format!("a whole number from {least} to {most}")).meaning(bare))
            }
            Self::OneOfAnyCase(allowed) if allowed.iter().any(|each| each.eq_ignore_ascii_case(value)) => None,
            Self::OneOf(allowed) | Self::OneOfAnyCase(allowed) => (!allowed.contains(&value)).then(|| {
                let meant = allowed.iter().copied().find(|each| each.eq_ignore_ascii_case(value.trim()));
                is_not(&allowed.join(" or ")).meaning(meant.or_else(|| nearest(value, allowed.iter().copied())))
            }),
            Self::Cidrs => bad_item(&|item| Cidr::parse(item).is_some()).map(|item| Problem::sure(format!("has {item:?}, which is not a CIDR block such as 10.0.0.1/32"))),
            Self::Addresses => bad_item(&|item| item.parse::<IpAddr>().is_ok()).map(|item| Problem::sure(format!("has {item:?}, which is not an IP address"))),
            Self::Map => malformed_map(value),
            Self::Tags => malformed_map(value).or_else(|| bad_tag(value)),
            Self::Attributes(check) => malformed_map(value).or_else(|| check(value)),
            Self::Capacity => malformed_map(value).or_else(|| {
                pairs(value).any(|(key, units)| key != "CapacityUnits" || units.parse::<i32>().is_err()).then(|| is_not("CapacityUnits=NUMBER"))
            }),
            Self::BalancerName if value.len() > 32 => Some(Problem::sure(format!("is {value:?}, which has {} characters where 32 are allowed", value.len()))),
            // The name counts only when the load balancer is made.
            Self::BalancerName => (!value.is_empty() && (!is_name(value, "-") || value.starts_with("internal-")))
                .then(|| Problem::unsure(format!("is {value:?}, and AWS takes only letters, digits and inner hyphens, and no `internal-` in front"))),
            Self::GroupName => (value.len() > 63 || !is_name(value, "-.") || value.contains(|c: char| c.is_ascii_uppercase()))
                .then(|| is_not("1 to 63 lower-case letters, digits, inner hyphens and dots")),
            Self::Certificates => bad_item(&|item| item.starts_with("arn:") && (item.contains(":certificate/") || item.contains(":server-certificate/")))
                .map(|item| Problem::unsure(format!("has {item:?}, which is not the ARN of a certificate"))),
            Self::UrlPath if value.len() > 1024 => Some(Problem::sure("is longer than 1024 characters")),
            Self::UrlPath => (!value.starts_with('/')).then(|| Problem::unsure(format!("is {value:?}, which does not begin with /")).meaning(Some(&format!("/{value}")))),
            Self::ListenPorts => listeners::parse(value).err().map(Problem::sure),
            Self::MutualAuthentication => listeners::check_mutual_authentication(value).err().map(Problem::sure),
            Self::Object(required) => json::has_texts(value, required).err().map(Problem::sure),
        }
    }
}

fn meant_bool(value: &str) -> Option<&'static str> {
    match value.trim().to_lowercase().as_str() {
        "true" | "yes" | "on" | "enabled" => Some("true"),
        "false" | "no" | "off" | "disabled" => Some("false"),
        _ => None,
    }
}

fn is_name(text: &str, inner: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain) && text.chars().all(|c| is_plain(c) || inner.contains(c))
}

/// Newer controllers let a backslash escape a comma, so such a value is left to them.
fn malformed_map(value: &str) -> Option<Problem> {
    let item = items(value)
        .find(|item| item.split_once('=').is_none_or(|(key, _)| key.is_empty()))
        .filter(|_| !value.contains('\\'))?;
    Some(Problem::sure(format!("has {item:?} where a comma-separated KEY=VALUE belongs")))
}

fn bad_tag(value: &str) -> Option<Problem> {
    let is_allowed = |c: char| c.is_alphanumeric() || c.is_whitespace() || "_.:/=+-@\\".contains(c);
    let bad = pairs(value).filter(|(key, value)| {
        key.len() > 128 || value.len() > 256 || !key.chars().chain(value.chars()).all(is_allowed)
    });
    let keys: Vec<&str> = bad.map(|(key, _)| key).collect();
    (!keys.is_empty()).then(|| {
        Problem::unsure(format!(
            "has the tag {}, which is too long or has a character outside `_ . : / = + - @`",
            list(keys)
        ))
    })
}
