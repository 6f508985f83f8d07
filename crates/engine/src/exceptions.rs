//! The annotation that silences rules on one object, with its reason and its last day.

use foregate_cluster::Cluster;
use foregate_model::findings::sentence::Evidence;
use foregate_model::values::text::closest;
use foregate_model::{Kind, Meta, Object, ObjectRef};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Serialize;

use crate::config::Config;
use crate::{Judged, Outcome, Suppressed, SuppressedBy, rules};

pub const IGNORE_ANNOTATION: &str = "foregate.dev/ignore";
const REASON_ANNOTATION: &str = "foregate.dev/ignore-reason";
const UNTIL_ANNOTATION: &str = "foregate.dev/ignore-until";
/// How many names of one annotation are reviewed, and how many bytes of any text are repeated.
const NAME_LIMIT: usize = 32;
const TEXT_LIMIT: usize = 200;

/// Why an exception silences nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Lapse {
    Expired,
    /// Its rule id or its date cannot be read.
    Invalid,
    /// The configuration lists its rule under `noOverride`.
    Refused,
    /// Its rule finds nothing.
    Unused,
}

#[derive(Clone, Debug)]
pub struct Lapsed {
    pub object: ObjectRef,
    /// The rule id or family as it was written.
    pub rule: String,
    pub lapse: Lapse,
    /// Worded to follow "the exception".
    pub why: String,
}

impl Lapsed {
    pub fn message(&self) -> String {
        format!("the exception for {} on {} {}", self.rule, self.object, self.why)
    }
}

#[derive(Clone, Copy)]
struct Exception<'a> {
    list: &'a str,
    reason: Option<&'a str>,
    until: Option<&'a str>,
}

impl<'a> Exception<'a> {
    /// Those of an object and of its pod template, which takes what it lacks from the object.
    fn all_of(object: &'a Object) -> impl Iterator<Item = Self> {
        let template =
            object.as_workload().filter(|each| each.kind != Kind::Pod).map(|each| &each.spec.template.metadata);
        let both = [Some(object.meta()), template];
        let of = move |meta: &'a Meta| {
            let either =
                |key| meta.annotation(key).or_else(|| both.iter().flatten().find_map(|other| other.annotation(key)));
            Some(Self {
                list: meta.annotation(IGNORE_ANNOTATION)?,
                reason: either(REASON_ANNOTATION),
                until: either(UNTIL_ANNOTATION),
            })
        };
        both.into_iter().flatten().filter_map(of)
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        self.list.split(|c: char| c == ',' || c.is_whitespace()).filter(|name| !name.is_empty())
    }

    /// A date holds to its end in UTC. One that cannot be read must not mean "for ever".
    fn ended(self, now: Timestamp) -> Option<(Lapse, String)> {
        let until = self.until?.trim();
        let is_over = match (until.parse::<Timestamp>(), until.parse::<Date>()) {
            (Ok(instant), _) => now > instant,
            (_, Ok(date)) => now.to_zoned(TimeZone::UTC).date() > date,
            _ => {
                let why = format!(
                    "does not hold: {UNTIL_ANNOTATION} is {:?}, and not a date such as 2027-01-31",
                    short(until)
                );
                return Some((Lapse::Invalid, why));
            }
        };
        if !is_over {
            return None;
        }
        Some((Lapse::Expired, format!("expired on {}", short(until))))
    }
}

fn short(text: &str) -> String {
    text.get(..text.floor_char_boundary(TEXT_LIMIT)).unwrap_or_default().to_owned()
}

/// Moves the findings that an exception silences to `suppressed`, and notes the exceptions that silence none.
pub(crate) fn apply(
    outcome: &mut Outcome,
    object: &Object,
    config: &Config,
    cluster: &Cluster,
    phases: &[rules::Phase],
) {
    for exception in Exception::all_of(object) {
        for name in exception.names().take(NAME_LIMIT) {
            let Some((lapse, why)) = lapse(exception, name, outcome, config, cluster.as_of) else { continue };
            // It may be there for a rule that sees only files, or only statuses.
            let has_not_run = |rule: &rules::Rule| {
                rules::is_named(rule.id, name) && rule.on.iter().any(|on| !phases.contains(&on.phase()))
            };
            if lapse == Lapse::Unused && rules::all().any(has_not_run) {
                continue;
            }
            let lapsed = Lapsed { object: object.id(), rule: short(name), lapse, why };
            let is_concerned = |judged: &&mut Judged| {
                rules::is_named(judged.rule, name)
                    && (lapse != Lapse::Refused || config.forbids_override_of(judged.rule))
            };
            for judged in outcome.findings.iter_mut().filter(is_concerned) {
                judged.finding.evidence.push(Evidence::fact(lapsed.message()));
            }
            if outcome.lapsed.iter().all(|earlier| earlier.rule != lapsed.rule) {
                outcome.lapsed.push(lapsed);
            }
        }
    }
    for judged in std::mem::take(&mut outcome.findings) {
        // A fault between two objects is one fault, so the exception of the one that has it first-hand holds for both.
        // But nobody may silence another namespace's findings.
        let other = judged.finding.echo_of();
        let other = other.filter(|id| id.namespace.is_empty() || id.namespace == judged.object.namespace);
        let other = other.and_then(|id| cluster.stored(id.kind, &id.namespace, &id.name));
        let holding = Exception::all_of(object).chain(other.into_iter().flat_map(Exception::all_of)).find(|each| {
            each.names().any(|name| rules::is_named(judged.rule, name)) && each.ended(cluster.as_of).is_none()
        });
        match holding.filter(|_| !config.forbids_override_of(judged.rule)) {
            Some(Exception { reason, until, .. }) => {
                outcome.suppressed.push(Suppressed {
                    judged,
                    by: SuppressedBy::Annotation,
                    reason: reason.map(short),
                    until: until.map(short),
                });
            }
            None => outcome.findings.push(judged),
        }
    }
}

fn lapse(
    exception: Exception,
    name: &str,
    outcome: &Outcome,
    config: &Config,
    now: Timestamp,
) -> Option<(Lapse, String)> {
    if rules::names().all(|known| known != name) {
        let meant = closest(&short(name), rules::names()).unwrap_or_default();
        return Some((Lapse::Invalid, format!("names no rule; did you mean {meant}?")));
    } else if let Some(ended) = exception.ended(now) {
        return Some(ended);
    }
    let mut found =
        outcome.findings.iter().map(|judged| judged.rule).filter(|rule| rules::is_named(rule, name)).peekable();
    if found.peek().is_some() {
        let rule = found.find(|rule| config.forbids_override_of(rule))?;
        return Some((Lapse::Refused, format!("is refused: the configuration lists {rule} under noOverride")));
    }
    let unsure = outcome.unknown.iter().map(|(rule, _)| *rule).chain(outcome.skipped.iter().map(|(rule, _)| *rule));
    let is_sure = !unsure.chain(outcome.crashed.iter().copied()).any(|rule| rules::is_named(rule, name));
    if !is_sure {
        return None;
    }
    Some((Lapse::Unused, "no longer suppresses anything, and can be removed".to_owned()))
}
