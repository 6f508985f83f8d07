//! Finds the objects in one file of YAML or JSON.

use std::ops::Range;
use std::sync::Arc;

use foregate_model::kinds::custom_resource::CustomResource;
use foregate_model::kinds::kind::{KindSource, group_of};
use foregate_model::kinds::manifest::{Invalid, Manifest, Refusal, Removal, Stage};
use foregate_model::kinds::unfinished;
use foregate_model::kinds::unfinished::Form;
use foregate_model::values::placeholder;
use foregate_model::values::placeholder::Place;
use foregate_model::values::version::Minors;
use foregate_model::{FieldPath, Kind, Meta, Object};
use foregate_validation::built_in;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::alias_limit::AliasLimit;
use crate::duplicate_keys::Duplicate;
use crate::location::{Document, Origin, SourceFile};
use crate::parts::{Head, Part, Type};
use crate::yaml::{Node, Parsed, SyntaxError};
use crate::{
    Entry, File, Problem, alias_limit, causes, custom, duplicate_keys, parts, remarks, snapshot, split, templates,
    unjudged, yaml,
};

/// Bounds the memory of what has been read and not yet passed on.
const PARTS_AT_ONCE: usize = 512;
/// So few are not worth a thread.
const FEW_PARTS: usize = 128;

/// Reads the files of one run.
pub struct Reading {
    /// Manifests may still have placeholders, and kubectl has yet to accept them. A cluster's objects are final.
    are_manifests: bool,
    alias_limit: AliasLimit,
}

impl Reading {
    pub fn of_manifests() -> Self {
        Self { are_manifests: true, ..Self::of_cluster() }
    }

    pub fn of_cluster() -> Self {
        Self { are_manifests: false, alias_limit: AliasLimit::default() }
    }

    /// Passes on everything in a file, in order. `namespace` is for objects that name none.
    pub fn read(&mut self, file: File, namespace: &str, found: &mut dyn FnMut(Entry)) {
        let file = &match file {
            Ok(file) => file,
            Err(problem) => return found(Entry::Problem(problem)),
        };
        let are_manifests = self.are_manifests;
        let mut said = Vec::new();
        let mut found = |entry: Entry| {
            // What is true of a whole file is said once.
            if let Entry::Problem(problem) = &entry
                && [templates::UNRENDERED, alias_limit::EXCEEDED].contains(&problem.message.as_str())
            {
                if said.contains(&problem.message) {
                    return;
                }
                said.push(problem.message.clone());
            }
            found(entry);
        };
        // What aliases multiply waits for its turn on this thread, so that the limit on aliases always ends at the same place.
        let read_part = |part| {
            let mut entries = Vec::new();
            let mut reader =
                Reader { file, namespace, are_manifests, alias_limit: None, found: &mut |entry| entries.push(entry) };
            let needs_alias_limit = reader.part(part).is_err();
            (part, entries, needs_alias_limit)
        };
        let mut pass_on = |results: Vec<(&Part, Vec<Entry>, bool)>| {
            for (part, entries, needs_alias_limit) in results {
                for entry in entries {
                    found(entry);
                }
                if needs_alias_limit {
                    let alias_limit = Some(&mut self.alias_limit);
                    let _ = Reader { file, namespace, are_manifests, alias_limit, found: &mut found }.part(part);
                }
            }
        };
        let parts = parts::of(&file.text);
        let mut read = Vec::new();
        for parts in parts.chunks(PARTS_AT_ONCE) {
            let earlier = std::mem::take(&mut read);
            // A pool's thread takes other work while it waits, and that work may need a lock that it holds.
            if parts.len() > FEW_PARTS && rayon::current_thread_index().is_none() {
                // The pool reads these parts while this thread passes on the earlier ones.
                rayon::in_place_scope(|scope| {
                    scope.spawn(|_| read = parts.par_iter().map(read_part).collect());
                    pass_on(earlier);
                });
            } else {
                pass_on(earlier);
                read = parts.iter().map(read_part).collect();
            }
        }
        pass_on(read);
    }
}

struct NeedsAliasLimit;

struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    namespace: &'a str,
    are_manifests: bool,
    alias_limit: Option<&'a mut AliasLimit>,
    found: &'a mut dyn FnMut(Entry),
}

/// A document that has a kind and metadata but no `apiVersion` is a broken object, and gets an empty one.
fn type_of(
    api_version: Option<String>,
    kind: Option<String>,
    has_metadata: bool,
    implied: Option<&Type>,
) -> Option<Type> {
    match (api_version, kind, implied) {
        (Some(api_version), Some(kind), _) => Some((api_version, kind)),
        (_, _, Some(implied)) => Some(implied.clone()),
        (None, Some(kind), None) if has_metadata => Some((String::new(), kind)),
        _ => None,
    }
}

impl Reader<'_> {
    fn part(&mut self, part: &Part) -> Result<(), NeedsAliasLimit> {
        match part {
            Part::Json(range, implied) => self.json(range, implied.as_deref()),
            Part::Yaml { range, is_item, not_json } => return self.yaml(range, *is_item, not_json.as_ref()),
            Part::Broken(range, error) => {
                let why = format!("{}; after two JSON values, kubectl takes no YAML", error.message);
                self.syntax_problem(&Document::new(self.file, range.clone()), SyntaxError::new(error.offset, why));
            }
        }
        Ok(())
    }

    fn json(&mut self, range: &Range<usize>, implied: Option<&Type>) {
        let origin = Origin::of(Document::new(self.file, range.clone()));
        if !self.are_manifests && self.ordinary_json(implied, &origin).is_some() {
            return;
        }
        match yaml::json::parse(&self.file.text, range.clone()) {
            Some(root) => self.document(&root, false, implied, origin),
            None => {
                let why = "values are nested more than the limit of 128 deep, or a number is out of range";
                self.problem(&origin.document, range.start, why.to_owned());
            }
        }
    }

    /// Nearly all of a cluster is read this way, which is many times faster as it builds no tree. `None` if it cannot be.
    fn ordinary_json(&mut self, implied: Option<&Type>, origin: &Origin) -> Option<()> {
        let json = origin.document.text();
        let written = parts::leading_type(json).or_else(|| {
            let head: Head = serde_json::from_str(json).ok()?;
            type_of(head.api_version, head.kind, head.metadata.is_some(), implied)
        })?;
        match served_kind(&written).ok().filter(|_| !parts::is_list(&written.1))? {
            Some(kind) => {
                let object = Object::from_json(kind, json, self.namespace).ok()?;
                self.emit_object(&written, object, origin.clone());
            }
            None => self.other(&written, &serde_json::from_str(json).ok()?, Manifest::default(), origin),
        }
        Some(())
    }

    fn yaml(
        &mut self,
        range: &Range<usize>,
        is_item: bool,
        not_json: Option<&SyntaxError>,
    ) -> Result<(), NeedsAliasLimit> {
        let text = self.file.text.as_str();
        let document = Document::new(self.file, range.clone());
        let Parsed { root, objection, end, written, aliased } = match self.parse(&document) {
            Ok(parsed) => parsed,
            Err(error) => {
                let error = split::refused_separator(text, range).or(not_json.cloned()).unwrap_or(error);
                self.syntax_problem(&document, error);
                return Ok(());
            }
        };
        if aliased > written && !self.alias_limit.as_mut().ok_or(NeedsAliasLimit)?.admits(range.len(), aliased) {
            self.exceeded(&document);
            return Ok(());
        }
        // YAML that is not meant for kubectl need not please it.
        let is_for_kubectl =
            self.are_manifests && root.as_ref().is_some_and(|_| document.text().contains("apiVersion"));
        let comment = || not_json.and_then(|_| causes::swallowed_comment(text, range));
        if let Some(error) =
            is_for_kubectl.then(|| split::refused_separator(text, range).or(objection).or_else(comment)).flatten()
        {
            self.problem(&document, error.offset, error.message);
            return Ok(());
        }
        if let Some(root) = root {
            self.document(&root, is_item, None, Origin::of(document.clone()));
        }
        if let Some(offset) = split::ignored_rest(text, end..range.end) {
            let name = &self.file.name;
            let (line, _) = self.file.position(offset);
            let why = "kubectl ignores what follows the end of a document, up to a `---` line that ends in LF or CRLF";
            self.emit(Entry::Note(format!("{name} was not checked from line {line}: {why}")), &document);
        }
        Ok(())
    }

    /// A placeholder that is not in quotes may be no YAML until it is replaced.
    fn parse(&self, document: &Document) -> Result<Parsed, SyntaxError> {
        let read = |as_text| yaml::read(&self.file.text, document.range.clone(), as_text);
        read(Vec::new()).or_else(|error| {
            let as_text = placeholder::punctuation(document.text());
            let may_be_value =
                self.are_manifests && !as_text.is_empty() && templates::action_in(document.text(), None).is_none();
            if may_be_value { read(as_text) } else { Err(error) }
        })
    }

    /// With `is_item`, the document is a list that holds one item of a `List`.
    fn document(&mut self, root: &Node, is_item: bool, implied: Option<&Type>, origin: Origin) {
        let duplicates = if self.are_manifests { duplicate_keys::find(root, self.file) } else { Vec::new() };
        match root.to_json() {
            Value::Null => {}
            Value::Array(mut items) if is_item => {
                let origin = Origin { within: FieldPath::default().index(0), ..origin };
                self.value(items.pop().unwrap_or_default(), None, origin, &duplicates);
            }
            value => self.value(value, implied, origin, &duplicates),
        }
    }

    fn value(&mut self, mut value: Value, implied: Option<&Type>, origin: Origin, duplicates: &[Duplicate]) {
        let is_marked = |key: &str| value.get(format!("\u{feff}{key}")).is_some() && value.get(key).is_none();
        if let Some(key) = ["apiVersion", "kind"].into_iter().find(|key| is_marked(key)) {
            return self.field_problem(
                &origin,
                &FieldPath::of(&format!("\u{feff}{key}")),
                causes::STRAY_MARK.to_owned(),
            );
        }
        let text = |key: &str| value.get(key)?.as_str().map(str::to_owned);
        let Some(written) = type_of(text("apiVersion"), text("kind"), value.get("metadata").is_some(), implied) else {
            return self.emit(Entry::NotKubernetes, &origin.document);
        };
        if let Some(items) = value.get_mut("items")
            && parts::is_list(&written.1)
        {
            let implied = parts::item_type(&written);
            for (index, item) in items.as_array_mut().map(std::mem::take).into_iter().flatten().enumerate() {
                self.value(
                    item,
                    implied.as_ref(),
                    Origin { within: origin.within.clone().key("items").index(index), ..origin.clone() },
                    duplicates,
                );
            }
            return;
        }
        let is_unknown = |key: &&str| {
            self.are_manifests
                && value
                    .get(key)
                    .and_then(Value::as_str)
                    .is_some_and(|text| placeholder::first(text, Place::Other).is_some())
        };
        if let Some(key) = ["kind", "apiVersion", "metadata"].into_iter().find(is_unknown) {
            let place = origin.locate(&FieldPath::of(key));
            let message = format!("the object was not checked, since its {key} is a placeholder");
            let document = if key != "kind" { Some(origin.document.clone()) } else { None };
            let unknown = Problem {
                file: place.file,
                position: Some((place.line, place.column)),
                message,
                is_of_syntax: false,
                document,
            };
            return self.emit(Entry::Unknown(unknown), &origin.document);
        }
        if self.are_manifests {
            let mut manifest = built_in::validate(&written.0, &written.1, &value, self.file.completeness());
            manifest.ignored.extend(duplicate_keys::of_object(duplicates, &origin.within));
            return self.manifest(&written, value, manifest, origin);
        }
        match served_kind(&written) {
            Ok(Some(kind)) => match Object::from_value(kind, value, self.namespace) {
                Ok(object) => self.emit_object(&written, object, origin),
                Err(error) => self.field_problem(&origin, &error.field, format!("{kind}: {error}")),
            },
            Ok(None) => self.other(&written, &value, Manifest::default(), &origin),
            Err(why) => self.field_problem(&origin, &FieldPath::of("apiVersion"), why),
        }
    }

    /// An object that the API server has yet to accept.
    fn manifest(&mut self, written: &Type, value: Value, mut manifest: Manifest, origin: Origin) {
        let is_refused_by_all = |each: &Invalid| each.minors == Minors::ALL;
        let is_of_no_type = |each: &Invalid| each.stage == Stage::Version && is_refused_by_all(each);
        if manifest.removal.is_some() || manifest.invalid.iter().any(is_of_no_type) {
            return self.stand_in(written, &value, Manifest { hides_object: true, ..manifest }, &origin);
        }
        let Some(kind) = Kind::find(&written.0, &written.1) else {
            return self.other(written, &value, manifest, &origin);
        };
        let read = if placeholder::may_be_in(origin.document.text()) {
            unfinished::read(kind, value, self.namespace)
        } else {
            Object::from_value(kind, value, self.namespace).map(|object| (object, Vec::new()))
        };
        let (mut object, placeholders) = match read {
            Ok(read) => read,
            Err(error) if needs_schema(written) || manifest.invalid.iter().any(is_refused_by_all) => {
                if needs_schema(written) {
                    manifest.misfit = Some(Refusal { field: error.field, message: error.problem });
                }
                return self.stand_in(written, &origin.value(), Manifest { hides_object: true, ..manifest }, &origin);
            }
            Err(error) => return self.field_problem(&origin, &error.field, format!("{kind}: {error}")),
        };
        object.meta_mut().manifest = remarks::boxed(manifest);
        // A template whose actions are all in quotes is valid YAML.
        let name = FieldPath::of("metadata.name");
        let fields = placeholders
            .iter()
            .filter(|each| !matches!(each.form, Form::Text | Form::Key) || each.field == name)
            .map(|each| &each.field);
        let is_helms =
            |field: &&FieldPath| templates::action_in(&origin.locate_here(field, false).excerpt, None).is_some();
        match fields.take_while(|_| origin.document.text().contains("{{")).find(is_helms) {
            Some(field) => self.field_problem(&origin, field, templates::UNRENDERED.to_owned()),
            None => self.emit_object(written, object, Origin { placeholders, ..origin.clone() }),
        }
    }

    fn stand_in(&mut self, written @ (api_version, kind): &Type, value: &Value, manifest: Manifest, origin: &Origin) {
        let head = json!({"apiVersion": api_version, "kind": kind, "metadata": value["metadata"]});
        self.emit_object(written, remarks::stand_in(&head, self.namespace, manifest), origin.clone());
    }

    fn emit_object(&mut self, written: &Type, object: Object, origin: Origin) {
        let Meta { namespace, name, .. } = object.meta();
        let mut custom = custom_resource(written, namespace, name, &origin);
        if let Some(resource) = &mut custom {
            resource.id = Some(object.id());
        }
        let document = origin.document.clone();
        self.emit(Entry::Object(object, origin), &document);
        if let Some(resource) = custom {
            self.emit(Entry::NeedsSchema(resource), &document);
        }
    }

    /// An object of a kind that has no projection.
    fn other(&mut self, written @ (api_version, kind): &Type, value: &Value, manifest: Manifest, origin: &Origin) {
        let group = group_of(api_version);
        if group == snapshot::GROUP && kind == snapshot::KIND {
            return match snapshot::Header::parse(value) {
                Ok(header) => self.emit(Entry::Snapshot(header), &origin.document),
                Err(why) => self.field_problem(origin, &FieldPath::of("version"), why),
            };
        }
        let namespace = value["metadata"]["namespace"].as_str().unwrap_or(self.namespace);
        let name = value["metadata"]["name"].as_str().unwrap_or_default();
        let is_kubernetes = !kind.is_empty() && !api_version.is_empty() && !group.ends_with(".config.k8s.io");
        if !is_kubernetes {
            self.emit(Entry::NotKubernetes, &origin.document);
        } else if let Some(custom) = custom_resource(written, namespace, name, origin) {
            let resource = CustomResource::new(namespace, group, kind, name).with_spec(&value["spec"]);
            let is_kubernetes_own = group.ends_with(".k8s.io");
            let entry = if is_kubernetes_own {
                Entry::Other(origin.clone())
            } else {
                Entry::Custom { resource, origin: origin.clone() }
            };
            self.emit(entry, &origin.document);
            self.emit(Entry::NeedsSchema(custom::Resource { ignored: manifest.ignored, ..custom }), &origin.document);
        } else if manifest != Manifest::default() {
            self.stand_in(written, value, manifest, origin);
        } else {
            self.emit(Entry::Other(origin.clone()), &origin.document);
        }
        if let Some(crd) = custom::Crd::of(value, origin).filter(|_| kind == "CustomResourceDefinition") {
            self.emit(Entry::Crd(crd), &origin.document);
        }
        if let Some(unchecked) =
            self.are_manifests.then(|| unjudged::of(group, kind, value, self.namespace, origin)).flatten()
        {
            self.emit(Entry::Unjudged(unchecked), &origin.document);
        }
    }

    fn syntax_problem(&mut self, document: &Arc<Document>, error: SyntaxError) {
        match templates::action_in(document.text(), error.offset.checked_sub(document.range.start)) {
            Some(offset) => self.problem(document, document.range.start + offset, templates::UNRENDERED.to_owned()),
            None => {
                let error = causes::explained(&self.file.text, &document.range, error);
                self.problem(document, error.offset, error.message);
            }
        }
    }

    fn field_problem(&mut self, origin: &Origin, field: &FieldPath, message: String) {
        let place = origin.locate(field);
        let is_of_syntax = message == templates::UNRENDERED;
        let problem = self.problem_at(&origin.document, (place.line, place.column), message, is_of_syntax);
        self.emit(Entry::Problem(Problem { file: place.file, ..problem }), &origin.document);
    }

    fn problem(&mut self, document: &Arc<Document>, offset: usize, message: String) {
        self.emit(Entry::Problem(self.problem_at(document, self.file.position(offset), message, true)), document);
    }

    fn exceeded(&mut self, document: &Arc<Document>) {
        let problem = self.problem_at(
            document,
            self.file.position(document.range.start),
            alias_limit::EXCEEDED.to_owned(),
            false,
        );
        (self.found)(Entry::Problem(problem));
    }

    fn problem_at(
        &self,
        document: &Arc<Document>,
        position: (usize, usize),
        message: String,
        is_of_syntax: bool,
    ) -> Problem {
        let is_of_file = [templates::UNRENDERED, alias_limit::EXCEEDED].contains(&message.as_str());
        let document = if is_of_file { Document::new(self.file, 0..self.file.text.len()) } else { document.clone() };
        Problem {
            file: self.file.name.clone(),
            position: Some(position),
            message,
            is_of_syntax,
            document: Some(document),
        }
    }

    fn emit(&mut self, entry: Entry, document: &Arc<Document>) {
        if self.alias_limit.as_mut().is_none_or(|alias_limit| alias_limit.keeps(&entry)) {
            (self.found)(entry)
        } else {
            self.exceeded(document)
        }
    }
}

/// False for a built-in kind, and for the files of tools such as eksctl.
fn needs_schema((api_version, kind): &Type) -> bool {
    built_in::is_custom(api_version)
        && Kind::find(api_version, kind).is_none_or(|kind| kind.origin() != KindSource::Outside)
}

fn custom_resource(written: &Type, namespace: &str, name: &str, origin: &Origin) -> Option<custom::Resource> {
    if !needs_schema(written) {
        return None;
    }
    let [api_version, kind, namespace, name] = [&written.0, &written.1, namespace, name].map(str::to_owned);
    Some(custom::Resource { api_version, kind, namespace, name, origin: origin.clone(), id: None, ignored: Vec::new() })
}

/// The kind of a cluster's object, if a rule reads it. The error says why no API server can have stored it.
fn served_kind((api_version, kind): &Type) -> Result<Option<Kind>, String> {
    let found = Kind::find(api_version, kind);
    if found.is_some_and(|usual| usual.api_version() == api_version) {
        return Ok(found);
    }
    if let Some(Removal { minor, instead }) = built_in::removal(api_version, kind) {
        return Err(format!("{kind} in {api_version} was removed in Kubernetes 1.{minor}; use {instead}"));
    }
    // A newer cluster may have versions that Foregate does not know, but not in the oldest groups.
    match built_in::unknown_type(api_version, kind).filter(|_| !group_of(api_version).contains('.')) {
        Some(Invalid { field, cause, .. }) => Err(format!("{field} {cause}")),
        None => Ok(found),
    }
}
