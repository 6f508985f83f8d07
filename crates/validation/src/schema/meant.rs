//! Finds the field that was meant where an unknown one is written.

use foregate_model::FieldPath;
use foregate_model::kinds::manifest::Meant;
use foregate_model::values::text::nearest;

use super::Schema;
use crate::field::Field;

/// How far below its place a misplaced field is looked for.
const DEPTH: usize = 3;

/// A map of the object, and those around it.
#[derive(Clone, Copy)]
pub struct Map<'a> {
    pub schema: &'a Schema,
    pub field: Field<'a>,
    pub above: Option<&'a Map<'a>>,
}

/// `entry` is the field `name` of `map`, whose schema does not have it.
pub fn find(map: &Map, name: &str, entry: Field) -> Option<Meant> {
    let unwritten = || map.schema.properties.keys().map(String::as_str).filter(|own| !map.field.has_key(own));
    if let Some(meant) = nearest(name, unwritten()) {
        let has_rival = nearest(name, unwritten().filter(|own| *own != meant)).is_some();
        let is_certain = meant.eq_ignore_ascii_case(name) || !has_rival;
        return Some(Meant::Spelling {
            name: meant.to_owned(),
            is_certain: is_certain && fits(map.schema, meant, entry),
        });
    }
    if let Some(only) = only_place(map, name, entry) {
        return Some(Meant::Place { map: only, is_certain: true });
    }
    let down = |depth: usize| Some(map.field.path().join(below(map.schema, name, depth)?.steps()));
    let up = || Some(around(map).find(|outer| outer.schema.properties.contains_key(name))?.field.path());
    let place = down(0).or_else(up).or_else(|| (1..DEPTH).find_map(down))?;
    Some(Meant::Place { map: place, is_certain: false })
}

fn around<'a>(map: &'a Map<'a>) -> impl Iterator<Item = &'a Map<'a>> {
    std::iter::successors(map.above, |outer| outer.above)
}

/// Whether the value suits a schema's field of this name.
fn fits(schema: &Schema, name: &str, entry: Field) -> bool {
    let Some(property) = schema.properties.get(name) else { return false };
    let Some(value) = entry.known() else { return true };
    let mut keys = value.as_object().into_iter().flat_map(|fields| fields.keys());
    property.schema.accepts(value) && keys.all(|key| property.schema.at(&[key]).is_some())
}

/// The one written map nearby that has such a field, if there is just one, and it does not set the field yet.
fn only_place(map: &Map, name: &str, entry: Field) -> Option<FieldPath> {
    let mut maps: Vec<(&Schema, Field)> = around(map).map(|outer| (outer.schema, outer.field)).collect();
    written_below(map.schema, map.field, 2, &mut maps);
    maps.retain(|(schema, _)| fits(schema, name, entry));
    match maps[..] {
        [(_, only)] if !only.has_key(name) => Some(only.path()),
        _ => None,
    }
}

fn written_below<'a>(schema: &'a Schema, field: Field<'a>, depth: usize, maps: &mut Vec<(&'a Schema, Field<'a>)>) {
    if depth == 0 {
        return;
    }
    for (key, property) in &schema.properties {
        let inner = field.get(key);
        let found: Vec<(&Schema, Field)> = match (&property.schema.items, inner.known()) {
            // Two are enough to show that the place is not certain.
            (Some(of_items), Some(_)) => inner.items().take(2).map(|item| (&**of_items, item)).collect(),
            (None, Some(_)) => vec![(&*property.schema, inner)],
            (_, None) => continue,
        };
        for (schema, inner) in found.into_iter().filter(|(_, each)| each.known().is_some_and(|it| it.is_object())) {
            maps.push((schema, inner));
            written_below(schema, inner, depth - 1, maps);
        }
    }
}

/// The way down to a map that has the field, whether or not it is written.
fn below(schema: &Schema, name: &str, depth: usize) -> Option<FieldPath> {
    for (key, property) in &schema.properties {
        let inner = property.schema.items.as_ref().unwrap_or(&property.schema);
        if depth == 0 && inner.properties.contains_key(name) {
            return Some(FieldPath::default().key(key));
        }
        if depth > 0
            && let Some(rest) = below(inner, name, depth - 1)
        {
            return Some(FieldPath::default().key(key).join(rest.steps()));
        }
    }
    None
}
