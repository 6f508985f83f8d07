//! Seeded edits of the sample objects, such as people make.

use std::collections::BTreeMap;

use fastrand::Rng;
use foregate_testing::EditText;
use serde_json::{Value, json};

const ODD_TEXTS: &[&str] = &[
    "",
    " ",
    "-",
    "a/b",
    "A_b",
    "a b",
    "1",
    "1st",
    "true",
    "../up",
    "/abs",
    "..data",
    "a.b",
    "*",
    "0%",
    "150%",
    "300mi",
    "-1",
    "0",
    "1.5",
    "10.0.0.1",
    "127.0.0.1",
    "10.0.0.0/33",
    "* * * *",
    "0 0 * * 7",
    "system-x",
    "é",
    "None",
    "2h",
];
const ODD_NUMBERS: &[i64] = &[-1, 0, 1, 2, 7, 101, 512, 600, 4000, 65536, 80800, 2_000_000_000, 5_000_000_000];

pub struct Editor {
    samples: Vec<Value>,
    /// Each place in a sample: the sample's position, and a JSON pointer.
    places: Vec<(usize, String)>,
    /// What the samples have under each key.
    seen: BTreeMap<String, Vec<Value>>,
    random: Rng,
}

fn collect(value: &Value, pointer: String, key: &str, found: &mut dyn FnMut(&str, &str, &Value)) {
    if !pointer.is_empty() {
        found(&pointer, key, value);
    }
    for (own, inner) in value.as_object().into_iter().flatten() {
        collect(inner, format!("{pointer}/{}", own.replace('/', "~1")), own, found);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        collect(item, format!("{pointer}/{index}"), &format!("{key}[]"), found);
    }
}

/// The key under which `collect` finds a place.
fn key_of(pointer: &str) -> String {
    let (around, last) = pointer.rsplit_once('/').unwrap_or_default();
    if last.parse::<usize>().is_ok() { key_of(around) + "[]" } else { last.substitute("~1", "/") }
}

impl Editor {
    pub fn new(samples: Vec<Value>, seed: u64) -> Self {
        let (mut places, mut seen) = (Vec::new(), BTreeMap::<String, Vec<Value>>::new());
        for (position, sample) in samples.iter().enumerate() {
            collect(sample, String::new(), "", &mut |pointer, key, value| {
                // The type and the namespace choose where the object is sent.
                if !["/apiVersion", "/kind", "/metadata", "/metadata/namespace"].contains(&pointer) {
                    places.push((position, pointer.to_owned()));
                    seen.entry(key.to_owned()).or_default().push(value.clone());
                }
            });
        }
        Self { samples, places, seen, random: Rng::with_seed(seed) }
    }

    /// An edited object, and what was done to it.
    pub fn next(&mut self, number: usize) -> (Value, String) {
        loop {
            let (position, pointer) = self.places[self.random.usize(..self.places.len())].clone();
            let mut object = self.samples[position].clone();
            if let Some(what) = self.edit(&mut object, &pointer).filter(|_| object != self.samples[position]) {
                let object = object.to_string().substitute("NNN", &number.to_string());
                return (serde_json::from_str(&object).unwrap(), format!("{pointer}: {what}"));
            }
        }
    }

    fn edit(&mut self, object: &mut Value, pointer: &str) -> Option<String> {
        let (around, last) = pointer.rsplit_once('/')?;
        let key = last.substitute("~1", "/");
        let old = object.pointer(pointer)?.clone();
        let new = match self.random.u8(..20) {
            0..=2 => {
                remove(object, around, &key)?;
                return Some("removed".to_owned());
            }
            3 => {
                let name = self.misspelt(&key);
                let value = remove(object, around, &key)?;
                object.pointer_mut(around)?.as_object_mut()?.insert(name.clone(), value);
                return Some(format!("renamed to {name}"));
            }
            4 => {
                let outer = around.rsplit_once('/')?.0;
                let value = remove(object, around, &key)?;
                object.pointer_mut(outer)?.as_object_mut()?.entry(key).or_insert(value);
                return Some("moved up".to_owned());
            }
            5 => {
                object.pointer_mut(around)?.as_array_mut()?.push(old);
                return Some("repeated".to_owned());
            }
            6..=9 => {
                let other = self.random.choice(self.seen.get(&key_of(pointer))?)?.as_object()?;
                let (name, value) = other.iter().nth(self.random.usize(..other.len().max(1)))?;
                object.pointer_mut(pointer)?.as_object_mut()?.insert(name.clone(), value.clone());
                return Some(format!("given {name}: {value}"));
            }
            10..=11 => self.random.choice(self.seen.get(&key_of(pointer))?)?.clone(),
            12 => self.random.choice([
                json!(null),
                json!(true),
                json!(7),
                json!(1.5),
                json!([]),
                json!({}),
                json!([old]),
            ])?,
            _ => self.other_value(&old)?,
        };
        *object.pointer_mut(pointer)? = new.clone();
        Some(format!("set to {new}"))
    }

    fn other_value(&mut self, old: &Value) -> Option<Value> {
        Some(match (old, self.random.u8(..8)) {
            (Value::Bool(switch), _) => json!(!switch),
            (Value::Number(number), 0) => json!(number.to_string()),
            (Value::Number(_), _) => json!(self.random.choice(ODD_NUMBERS)?),
            (Value::String(text), 0) => json!(text.to_lowercase()),
            (Value::String(text), 1) => json!(self.misspelt(text)),
            (Value::String(text), 2) => json!(text.repeat(self.random.usize(2..40))),
            (Value::String(text), 3) => json!(format!("{text}{}", self.random.choice(["-", ".", " ", "/", "_x"])?)),
            (Value::String(_), _) => json!(self.random.choice(ODD_TEXTS)?),
            (Value::Array(_), _) => json!([]),
            _ => json!({}),
        })
    }

    fn misspelt(&mut self, word: &str) -> String {
        let mut letters: Vec<char> = word.chars().collect();
        let at = self.random.usize(..letters.len().max(1));
        match (self.random.u8(..3), letters.get(at).copied()) {
            (0, Some(_)) => drop(letters.remove(at)),
            (1, Some(letter)) => letters[at] = letter.to_ascii_uppercase(),
            _ => letters.push('s'),
        }
        letters.into_iter().collect()
    }
}

fn remove(object: &mut Value, around: &str, key: &str) -> Option<Value> {
    match object.pointer_mut(around)? {
        Value::Array(items) => Some(items.remove(key.parse().ok()?)),
        other => other.as_object_mut()?.remove(key),
    }
}
