//! The pieces of YAML in a rendering's inputs: documents, and what is written inside their strings.

use std::sync::Arc;

use foregate_model::FieldPath;
use foregate_model::values::field::{Step, pointer};
use serde_json::Value;

use super::Layer;
use crate::location::{Location, Origin, SourceFile};
use crate::read_file;

pub struct Fragment {
    pub value: Value,
    /// Which objects it patches, or null.
    pub target: Value,
    origin: Origin,
    /// Where `value` lies in the origin's object.
    at: FieldPath,
    /// The string that holds its text.
    holder: Option<(Origin, FieldPath)>,
}

impl Fragment {
    pub fn locate(&self, field: &FieldPath, is_private: bool) -> Location {
        let own = locate(&self.origin, &self.at.join(field.steps()), is_private);
        let Some((holder, at)) = &self.holder else { return own };
        let outer = locate(holder, at, true);
        match outer.text_line {
            Some(first) => {
                let shift = |line| first + line - 1;
                Location {
                    file: outer.file,
                    is_file: outer.is_file,
                    line: shift(own.line),
                    text_line: own.text_line.map(shift),
                    ..own
                }
            }
            None => outer,
        }
    }

    /// Its document, if that is an object or a merge patch in a file.
    pub fn editable(&self) -> Option<&Origin> {
        let is_whole = self.holder.is_none() && self.at.steps().is_empty() && self.value.is_object();
        // A target may choose several objects.
        if !is_whole || !self.target.is_null() || self.origin.document.file.path.is_none() {
            return None;
        }
        Some(&self.origin)
    }
}

fn locate(origin: &Origin, field: &FieldPath, is_private: bool) -> Location {
    if origin.document.file.trace.is_some() { origin.locate(field) } else { origin.locate_here(field, is_private) }
}

fn of_layer(layer: &Layer) -> Vec<Fragment> {
    match layer {
        Layer::File { path, target } => read_file(path).map(|file| documents(&file, target, None)).unwrap_or_default(),
        Layer::Field(origin, at) => match origin.value().pointer_mut(&pointer(at.steps())).map(Value::take) {
            Some(Value::String(text)) => within_string(text, &Value::Null, origin, at.clone()),
            Some(value) => {
                vec![Fragment { value, target: Value::Null, origin: origin.clone(), at: at.clone(), holder: None }]
            }
            None => Vec::new(),
        },
    }
}

fn documents(file: &Arc<SourceFile>, target: &Value, holder: Option<(Origin, FieldPath)>) -> Vec<Fragment> {
    let fragment = |(origin, value)| Fragment {
        value,
        target: target.clone(),
        origin,
        at: FieldPath::default(),
        holder: holder.clone(),
    };
    Origin::documents_in(file, |_| true).into_iter().map(fragment).collect()
}

fn within_string(text: String, target: &Value, holder: &Origin, at: FieldPath) -> Vec<Fragment> {
    documents(&Arc::new(SourceFile::new(String::new(), text)), target, Some((holder.clone(), at)))
}

pub fn of_values(layers: &[Layer]) -> Vec<Fragment> {
    layers.iter().flat_map(of_layer).collect()
}

/// The patches that are written into a kustomization come before it, the last one first.
pub fn of_overlays(layers: &[Layer]) -> Vec<Fragment> {
    let mut all = Vec::new();
    for fragment in layers.iter().flat_map(of_layer) {
        for key in ["patchesJson6902", "patches", "patchesStrategicMerge"] {
            for (index, item) in fragment.value[key].as_array().map_or(&[][..], Vec::as_slice).iter().enumerate().rev()
            {
                let at = fragment.at.clone().key(key).index(index);
                let (text, at) = if item.is_string() { (item, at) } else { (&item["patch"], at.key("patch")) };
                let text = text.as_str().filter(|text| text.contains(':')).unwrap_or_default();
                all.extend(within_string(text.to_owned(), &item["target"], &fragment.origin, at));
            }
        }
        all.push(fragment);
    }
    all
}

/// The file from which a generator made a key of a ConfigMap.
pub fn generated_from(layers: &[Layer], field: &FieldPath) -> Option<Location> {
    let [Step::Key(data), Step::Key(key)] = field.steps() else { return None };
    let is_it = |layer: &&Layer| matches!(layer, Layer::File { path, .. } if data == "data" && path.ends_with(key));
    start_of(layers.iter().find(is_it)?).map(|start| Location { text_line: Some(1), ..start })
}

pub fn start_of(layer: &Layer) -> Option<Location> {
    match layer {
        Layer::File { path, .. } => Some(Location::of_line(path.display().to_string(), 1)),
        Layer::Field(origin, field) => Some(origin.locate(field)),
    }
}
