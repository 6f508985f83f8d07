//! Finds a rendered field among kustomize's bases and patches.

use foregate_model::FieldPath;
use foregate_model::values::field::{Step, pointer};
use serde_json::Value;

use super::fragment::Fragment;
use crate::location::Location;

/// The keys by which a list's items are told apart, as a patch may list them in any order.
const IDENTIFIERS: [&str; 6] = ["mountPath", "containerPort", "port", "name", "key", "host"];

pub struct Match<'a> {
    pub fragment: &'a Fragment,
    /// The field, with the fragment's own positions in lists.
    pub field: FieldPath,
    /// It has the rendered value or, where the field is not rendered, all that is around it.
    pub is_exact: bool,
}

pub fn find<'a>(fragments: &'a [Fragment], object: &Value, field: &FieldPath) -> Option<Match<'a>> {
    let steps = field.steps();
    let related = related(fragments, object);
    let rendered = object.pointer(&pointer(steps));
    let written = related.iter().find_map(|fragment| {
        let field = in_operations(&fragment.value, object, steps).or_else(|| has(&fragment.value, object, steps))?;
        Some(Match { fragment, field, is_exact: true })
    });
    written.or_else(|| {
        let (around, _) = follow(object, object, steps);
        let reached = related.iter().map(|fragment| (follow(&fragment.value, object, steps).0, *fragment));
        // Of equals the last is taken, which is the base.
        let (path, fragment) = reached.max_by_key(|(path, _)| path.len())?;
        let is_exact = rendered.is_none() && path.len() == around.len() && fragment.value.is_object();
        let rest = steps.get(path.len()..).unwrap_or_default();
        Some(Match { fragment, field: path.iter().chain(rest).cloned().collect(), is_exact })
    })
}

/// A kustomization's own setting, such as an entry of `replicas` or `images`, that gives the field its value.
pub fn setting(fragments: &[Fragment], object: &Value, field: &FieldPath, is_private: bool) -> Option<Location> {
    let rendered = object.pointer(&pointer(field.steps()))?;
    let name = object["metadata"]["name"].as_str()?;
    let holds = |whole: &str, part: &Value| part.as_str().is_some_and(|part| whole.contains(part));
    fragments.iter().find_map(|fragment| {
        let position = |key: &str, is_it: &dyn Fn(&Value) -> bool| {
            Some(FieldPath::of(key).index(fragment.value[key].as_array()?.iter().position(is_it)?))
        };
        let at = match field.steps().last()?.key()? {
            "replicas" => {
                position("replicas", &|each| each["count"] == *rendered && holds(name, &each["name"]))?.key("count")
            }
            "image" => position("images", &|each| {
                ["newName", "name"].iter().any(|key| holds(rendered.as_str().unwrap_or_default(), &each[key]))
            })?,
            "namespace" => ["namespace", "targetNamespace"]
                .into_iter()
                .find(|key| fragment.value[key] == *rendered)
                .map(FieldPath::of)?,
            _ => return None,
        };
        Some(fragment.locate(&at, is_private))
    })
}

/// Those that are the object or patch it. Its name may have gained a prefix and a suffix, and if those
/// are not known, the longest part counts.
fn related<'a>(fragments: &'a [Fragment], object: &Value) -> Vec<&'a Fragment> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let namespace = &object["metadata"]["namespace"];
    let own_name = |fragment: &'a Fragment| {
        let written = fragment.value["metadata"]["name"]
            .as_str()
            .filter(|written| name.contains(written) || written.contains("${"));
        written.filter(|_| fragment.value["kind"] == object["kind"] && fragment.target.is_null())
    };
    let bare = super::names::as_written(fragments, name);
    let longest =
        fragments.iter().filter_map(own_name).max_by_key(|each| (*each == bare, name.contains(each), each.len()));
    let is_named = |fragment: &'a Fragment| longest.is_some() && own_name(fragment) == longest;
    let namespace_of = |fragment: &'a Fragment| &fragment.value["metadata"]["namespace"];
    let keeps_namespace = fragments.iter().any(|each| is_named(each) && namespace_of(each) == namespace);
    let is_targeted = |target: &Value| {
        // A name with other characters is a regular expression.
        let fits = |wanted: &str| wanted == name || Some(wanted) == longest || wanted.contains(['*', '|', '(']);
        target.is_object()
            && (target["kind"].is_null() || target["kind"] == object["kind"])
            && target["name"].as_str().is_none_or(fits)
    };
    let is_placed =
        |fragment| !keeps_namespace || namespace_of(fragment).is_null() || namespace_of(fragment) == namespace;
    fragments.iter().filter(|each| is_targeted(&each.target) || is_named(each) && is_placed(each)).collect()
}

/// The path in `written` at which it has the rendered value.
fn has(written: &Value, rendered: &Value, steps: &[Step]) -> Option<FieldPath> {
    let (path, found) = follow(written, rendered, steps);
    if path.len() != steps.len() || rendered.pointer(&pointer(steps)) != Some(found) {
        return None;
    }
    Some(path.into_iter().collect())
}

/// The same for a JSON patch.
fn in_operations(patch: &Value, object: &Value, steps: &[Step]) -> Option<FieldPath> {
    patch.as_array()?.iter().enumerate().rev().find_map(|(index, operation)| {
        let is_its_path = |length: &usize| match &steps[..*length] {
            [list @ .., Step::Index(_)] if operation["path"] == pointer(list) + "/-" => true,
            start => operation["path"] == pointer(start),
        };
        let (start, rest) = steps.split_at((1..=steps.len()).find(is_its_path)?);
        let within = has(&operation["value"], object.pointer(&pointer(start))?, rest)?;
        Some(FieldPath::default().index(index).key("value").join(within.steps()))
    })
}

/// Goes as far as `written` has the steps of `rendered`.
fn follow<'a>(mut written: &'a Value, mut rendered: &Value, steps: &[Step]) -> (Vec<Step>, &'a Value) {
    let mut path = Vec::new();
    for step in steps {
        let next = match step {
            Step::Key(key) => written.get(key).map(|inner| (step.clone(), inner, &rendered[key])),
            Step::Index(index) => {
                counterpart(written, rendered, *index).map(|at| (Step::Index(at), &written[at], &rendered[index]))
            }
        };
        let Some((step, inner, inner_rendered)) = next else { break };
        path.push(step);
        written = inner;
        rendered = inner_rendered;
    }
    (path, written)
}

fn counterpart(written: &Value, rendered: &Value, index: usize) -> Option<usize> {
    let items = written.as_array()?;
    let item = rendered.get(index)?;
    let by_identifier = |key: &&str| items.iter().position(|each| each[key] == item[key]);
    match (items.iter().position(|each| each == item), IDENTIFIERS.iter().find(|key| item.get(key).is_some())) {
        (Some(equal), _) => Some(equal),
        (None, Some(key)) => by_identifier(key),
        (None, None) => {
            if Some(items.len()) == rendered.as_array().map(Vec::len) {
                Some(index)
            } else {
                None
            }
        }
    }
}
