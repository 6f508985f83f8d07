//! Applies a repair's edits to an object's JSON.

use serde_json::Value;

use crate::findings::repair::Edit;
use crate::values::field::Step;

/// `None` if the object has another shape than the edit expects.
pub fn apply(edit: &Edit, object: &mut Value) -> Option<()> {
    match edit {
        Edit::Set(field, value) => reach(object, field.steps())?.clone_from(value),
        Edit::Rename(field, name) => {
            let (Step::Key(written), around) = field.steps().split_last()? else { return None };
            let fields = reach(object, around)?.as_object_mut().filter(|fields| !fields.contains_key(name))?;
            let value = fields.remove(written)?;
            fields.insert(name.clone(), value);
        }
        Edit::Quote(field) => {
            let scalar = reach(object, field.steps()).filter(|value| value.is_number() || value.is_boolean())?;
            *scalar = scalar.to_string().into();
        }
        Edit::Move(field, relocation) => {
            let key = field.steps().last()?.key()?;
            let value = reach(object, field.parent().steps())?.as_object_mut()?.remove(key)?;
            let target = reach(object, relocation.from(&field.parent()).steps())?.as_object_mut();
            target.filter(|fields| !fields.contains_key(key))?.insert(key.to_owned(), value);
        }
        Edit::Append(field, item) => {
            let list = reach(object, field.steps())?;
            if list.is_null() {
                *list = Value::Array(Vec::new());
            }
            let items = list.as_array_mut()?;
            if !items.contains(item) {
                items.push(item.clone());
            }
        }
    }
    Some(())
}

/// The value at a path, making absent maps on the way.
fn reach<'a>(object: &'a mut Value, steps: &[Step]) -> Option<&'a mut Value> {
    steps.iter().try_fold(object, |value, step| match step {
        Step::Index(index) => value.get_mut(index),
        Step::Key(key) => {
            if value.is_null() {
                *value = Value::Object(serde_json::Map::new());
            }
            Some(value.as_object_mut()?.entry(key).or_insert(Value::Null))
        }
    })
}
