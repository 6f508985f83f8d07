//! Finds the fields of an object that its kind does not have, in one pass that builds no tree.

use std::borrow::Cow;
use std::fmt;

use foregate_model::FieldPath;
use foregate_model::kinds::manifest::{Meant, UnknownField};
use foregate_model::values::field::Step;
use foregate_model::values::placeholder;
use foregate_model::values::placeholder::Place;
use foregate_model::values::text::nearest;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::schema::Fields;

/// How many are kept of one object.
const KEPT: usize = 20;
/// How far below its place a misplaced field is looked for.
const DEPTH: usize = 3;

pub fn find<'de>(object: impl Deserializer<'de>, fields: Fields) -> Vec<UnknownField> {
    let mut found = Vec::new();
    // What cannot be read is the projection's to report.
    let _ = Walk { fields, above: None, found: &mut found }.deserialize(object);
    found
}

/// The way from the object to a value, last step first.
struct Trail<'a> {
    key: &'a str,
    index: Option<usize>,
    /// Those of the map that has the key.
    fields: Fields,
    above: Option<&'a Trail<'a>>,
}

struct Walk<'a> {
    fields: Fields,
    above: Option<&'a Trail<'a>>,
    found: &'a mut Vec<UnknownField>,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

fn path(trail: Option<&Trail>) -> FieldPath {
    let Some(Trail { key, index, above, .. }) = trail else { return FieldPath::default() };
    path(*above).key(key).join(index.map(Step::Index).as_slice())
}

/// The way down to a map that has the field.
fn below(fields: Fields, name: &str, depth: usize) -> Option<FieldPath> {
    let mut inner = fields.iter().filter_map(|(key, inner)| Some((key, inner?)));
    inner.find_map(|(key, inner)| match depth {
        0 => {
            if inner.has(name) {
                Some(FieldPath::of(key))
            } else {
                None
            }
        }
        _ => Some(FieldPath::of(key).join(below(inner, name, depth - 1)?.steps())),
    })
}

impl Walk<'_> {
    fn meant(&self, name: &str, written: &[&str]) -> Option<Meant> {
        let unwritten = self.fields.iter().map(|(own, _)| own).filter(|own| !written.contains(own));
        let place = || {
            let mut outer = std::iter::successors(self.above, |trail| trail.above);
            let down = |depth| Some(path(self.above).join(below(self.fields, name, depth)?.steps()));
            down(0)
                .or_else(|| Some(path(outer.find(|trail| trail.fields.has(name))?.above)))
                .or_else(|| (1..DEPTH).find_map(down))
        };
        nearest(name, unwritten).map(Meant::Spelling).or_else(|| place().map(Meant::Place))
    }

    /// SOPS, a strategic merge patch and a later step of the pipeline take theirs away.
    fn is_for_a_tool(&self, key: &str) -> bool {
        key == "sops" && self.above.is_none() || key.starts_with('$') || placeholder::first(key, Place::Other).is_some()
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! skip_scalars {
    ($($method:ident($scalar:ty)),*) => {$(
        fn $method<E>(self, _: $scalar) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut written = Vec::new();
        let mut unknown = Vec::new();
        while let Some(Key(key)) = map.next_key()? {
            let field = self.fields.iter().find(|(name, _)| *name == key);
            written.extend(field.map(|(name, _)| name));
            if let Some((key, Some(fields))) = field {
                let trail = Trail { key, index: None, fields: self.fields, above: self.above };
                map.next_value_seed(Walk { fields, above: Some(&trail), found: self.found })?;
                continue;
            }
            // A null is dropped before anyone looks at its name.
            let has_value = map.next_value::<Option<IgnoredAny>>()?.is_some();
            if field.is_none() && has_value && unknown.len() < KEPT && !self.is_for_a_tool(&key) {
                unknown.push(key);
            }
        }
        for key in unknown.iter().take(KEPT.saturating_sub(self.found.len())) {
            let meant = self.meant(key, &written);
            self.found.push(UnknownField { field: path(self.above).key(key), meant });
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for index in 0.. {
            let trail = self.above.map(|trail| Trail { index: Some(index), ..*trail });
            if items
                .next_element_seed(Walk { fields: self.fields, above: trail.as_ref(), found: self.found })?
                .is_none()
            {
                break;
            }
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    skip_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));
}
