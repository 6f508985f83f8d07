//! An object of any kind that Foregate reads.

use std::fmt;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::declared::contents::Contents;
use super::declared::{DeclaredObject, OnlyMetadata};
use super::manifest::{Other, WrittenType};
use super::workload::Workload;
use crate::{FieldPath, Kind, Meta, ObjectRef};

macro_rules! objects {
    ($($kind:ident $(as $name:literal)? $(($module:ident::$projection:ident) $(in $store:ident)?)?: $($column:tt),*;)*) => {
        objects! { @projected $($($kind(super::$module::$projection),)?)* }
    };
    (@projected $($kind:ident($projection:ty),)*) => {
        /// Cheap to clone.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Object {
            Workload(Arc<Workload>),
            Declared(Arc<DeclaredObject>),
            $($kind(Arc<$projection>),)*
        }

        impl Object {
            /// Reads the projection alone, and nothing that a row points at. It is in no namespace until `placed_in`.
            /// Give it only serde_json's reader of text: a second would double the code for every projection.
            pub fn read<'de, D: serde::Deserializer<'de>>(kind: Kind, input: D) -> Result<Self, D::Error> {
                Ok(match kind {
                    $(Kind::$kind => Self::$kind(Arc::new(Deserialize::deserialize(input)?)),)*
                    Kind::Declared(_) => {
                        let OnlyMetadata { metadata } = Deserialize::deserialize(input)?;
                        Self::Declared(Arc::new(DeclaredObject { kind, metadata }))
                    }
                    _ => Self::Workload(Arc::new(Workload::read(kind, input)?)),
                })
            }

            fn fields(&self) -> serde_json::Result<Value> {
                match self {
                    Self::Workload(workload) => workload.to_json(),
                    Self::Declared(object) => serde_json::to_value(OnlyMetadata { metadata: object.metadata.clone() }),
                    $(Self::$kind(object) => serde_json::to_value(object),)*
                }
            }

            /// Makes it as small as it can be, for a cache that holds it long.
            pub fn compact(&mut self) {
                match self {
                    Self::Workload(workload) if workload.is_derived() => return,
                    Self::Workload(workload) => Arc::make_mut(workload).intern(),
                    Self::Declared(_) => {}
                    // A copy has no spare capacity.
                    $(Self::$kind(object) => *object = Arc::new(<$projection>::clone(object)),)*
                }
                self.meta_mut().labels.intern();
                if let Self::Node(node) = self {
                    // A search of all nodes then reads one list for each size of machine.
                    let status = &mut Arc::make_mut(node).status;
                    [&mut status.capacity, &mut status.allocatable].into_iter().for_each(crate::Resources::intern);
                }
            }

            pub fn kind(&self) -> Kind {
                match self {
                    Self::Workload(workload) => workload.kind,
                    Self::Declared(object) => object.kind,
                    $(Self::$kind(_) => Kind::$kind,)*
                }
            }

            pub fn meta(&self) -> &Meta {
                match self {
                    Self::Workload(workload) => &workload.metadata,
                    Self::Declared(object) => &object.metadata,
                    $(Self::$kind(object) => &object.metadata,)*
                }
            }

            pub fn meta_mut(&mut self) -> &mut Meta {
                match self {
                    Self::Workload(workload) => &mut Arc::make_mut(workload).metadata,
                    Self::Declared(object) => &mut Arc::make_mut(object).metadata,
                    $(Self::$kind(object) => &mut Arc::make_mut(object).metadata,)*
                }
            }
        }
    };
}
crate::with_kinds!(objects);

/// A field whose value has the wrong type or form.
#[derive(Debug)]
pub struct ShapeError {
    pub field: FieldPath,
    pub problem: String,
    pub expects_list_or_map: bool,
}

impl fmt::Display for ShapeError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.field.steps().is_empty() {
            self.problem.fmt(out)
        } else {
            write!(out, "{}: {}", self.field, self.problem)
        }
    }
}

impl std::error::Error for ShapeError {}

impl Object {
    /// Reads JSON text. `namespace` is for an object that names none.
    pub fn from_json(kind: Kind, json: &str, namespace: &str) -> Result<Self, ShapeError> {
        if kind.row().is_none()
            && let Ok(object) = Self::read(kind, &mut serde_json::Deserializer::from_str(json))
        {
            return Ok(object.placed_in(namespace));
        }
        // The slow way follows a row, copes with nulls, and names the field at fault.
        match serde_json::from_str(json) {
            Ok(value) => Self::from_value(kind, value, namespace),
            Err(error) => {
                Err(ShapeError { field: FieldPath::default(), problem: error.to_string(), expects_list_or_map: false })
            }
        }
    }

    /// With `Kind::Other`, it looks for pod templates.
    pub fn from_value(kind: Kind, mut value: Value, namespace: &str) -> Result<Self, ShapeError> {
        drop_nulls(&mut value);
        let json = value.to_string();
        let mut object = Self::read(kind, &mut serde_json::Deserializer::from_str(&json)).map_err(|error| {
            let problem = error.to_string();
            let problem = problem.rsplit_once(" at line ").map_or(problem.as_str(), |(problem, _)| problem);
            ShapeError {
                field: field_at(&value, error.column().saturating_sub(1)),
                problem: without_value(problem),
                expects_list_or_map: expects_list_or_map(problem),
            }
        })?;
        let contents = match kind.row() {
            Some(row) => Contents::read(kind, row, &value)?,
            None if kind == Kind::Other => Contents::inferred(&value)?,
            None => None,
        };
        if let (Self::Other(other), Some(Contents { written_type: Some(written), .. })) = (&mut object, &contents) {
            Arc::make_mut(other).written_type = written.clone();
        }
        object.meta_mut().contents = contents.map(Arc::new);
        Ok(object.placed_in(namespace))
    }

    /// The projection as a manifest, which reads back as an equal object.
    pub fn to_json(&self) -> serde_json::Result<Value> {
        let mut value = self.fields()?;
        if let Some(contents) = &self.meta().contents {
            contents.write(&mut value)?;
        }
        if let Value::Object(fields) = &mut value {
            let id = self.id();
            fields.insert("apiVersion".into(), id.api_version().into());
            fields.insert("kind".into(), id.kind_name().into());
        }
        drop_nulls(&mut value);
        Ok(value)
    }

    pub fn id(&self) -> ObjectRef {
        let id = ObjectRef::of(self.kind(), self.meta());
        if let Self::Other(other) = self {
            ObjectRef { written_type: Some(other.written_type.clone()), ..id }
        } else {
            id
        }
    }

    pub fn as_gateway_route(&self) -> Option<&super::gateway_route::GatewayRoute> {
        match self {
            Self::HTTPRoute(route) | Self::GRPCRoute(route) | Self::TLSRoute(route) => Some(route),
            Self::TCPRoute(route) | Self::UDPRoute(route) => Some(route),
            _ => None,
        }
    }

    pub fn as_scaler(&self) -> Option<&super::scaler::Scaler> {
        match self {
            Self::HorizontalPodAutoscaler(scaler)
            | Self::ScaledObject(scaler)
            | Self::VerticalPodAutoscaler(scaler) => Some(scaler),
            _ => None,
        }
    }

    /// The rules of a policy of Kyverno or Gatekeeper.
    pub fn mutations(&self) -> &[super::mutation::Mutation] {
        match self {
            Self::ClusterPolicy(policy) | Self::Policy(policy) => &policy.mutations,
            Self::MutatingPolicy(policy) | Self::NamespacedMutatingPolicy(policy) => &policy.mutations,
            Self::Assign(mutator) | Self::AssignMetadata(mutator) => &mutator.mutations,
            Self::AssignImage(mutator) | Self::ModifySet(mutator) => &mutator.mutations,
            _ => &[],
        }
    }

    /// A Gateway or a ListenerSet.
    /// Something to judge in place of an object of which only the identity is known.
    pub fn stand_in(id: &ObjectRef) -> Self {
        let metadata = Meta { namespace: id.namespace.clone(), name: id.name.clone(), ..Meta::default() };
        let written = WrittenType { api_version: id.api_version().to_owned(), kind: id.kind_name().to_owned() };
        Self::Other(Arc::new(Other { metadata, written_type: Arc::new(written) }))
    }

    /// Of the kinds that bring a node or a Secret.
    pub fn conditions(&self) -> &[super::meta::Condition] {
        match self {
            Self::NodePool(pool) => &pool.status.conditions,
            Self::NodeClaim(claim) => &claim.status.conditions,
            Self::EC2NodeClass(class) | Self::NodeClass(class) => &class.status.conditions,
            Self::Certificate(certificate) => &certificate.status.conditions,
            Self::ExternalSecret(secret) => &secret.status.conditions,
            Self::SealedSecret(secret) => &secret.status.conditions,
            _ => &[],
        }
    }

    pub fn as_gateway(&self) -> Option<&super::gateway::Gateway> {
        if let Self::Gateway(gateway) | Self::ListenerSet(gateway) = self { Some(gateway) } else { None }
    }

    pub fn as_workload(&self) -> Option<&Workload> {
        if let Self::Workload(workload) = self { Some(workload) } else { None }
    }

    /// Each group of pods that its row finds, as a workload. Such a workload has no groups of its own.
    pub fn pod_groups(&self) -> Vec<Self> {
        if self.as_workload().is_some() {
            return Vec::new();
        }
        let workloads = self.meta().pod_groups().iter().map(|group| group.as_workload(self.kind(), self.meta()));
        workloads.map(|workload| Self::Workload(Arc::new(workload))).collect()
    }

    /// Itself if it is a workload, or else its groups of pods.
    pub fn workloads(&self) -> Vec<Arc<Workload>> {
        let all = self.pod_groups().into_iter().chain([self.clone()]);
        all.filter_map(|each| if let Self::Workload(workload) = each { Some(workload) } else { None }).collect()
    }

    /// `namespace` is for an object that names none.
    pub fn placed_in(mut self, namespace: &str) -> Self {
        let kind = self.kind();
        let meta = self.meta_mut();
        if !kind.is_namespaced() {
            meta.namespace.clear();
        } else if meta.namespace.is_empty() {
            namespace.clone_into(&mut meta.namespace);
        }
        if meta.name.is_empty() {
            meta.name.clone_from(&meta.generate_name);
        }
        if kind == Kind::Namespace {
            meta.labels.insert("kubernetes.io/metadata.name", meta.name.clone());
        }
        self
    }
}

/// Kubernetes reads a null as an absent field, and templates leave many. A key of a data map stays, as empty.
pub fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|name, field| {
            match (&mut *field, name.as_str()) {
                (Value::Object(keys), "data" | "stringData" | "binaryData") => {
                    for value in keys.values_mut().filter(|value| value.is_null()) {
                        *value = "".into();
                    }
                }
                (Value::Object(lists), "resources")
                    if lists
                        .values()
                        .filter_map(Value::as_object)
                        .any(|amounts| amounts.values().any(Value::is_null)) =>
                {
                    lists.insert("hasNull".to_owned(), true.into());
                }
                _ => {}
            }
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.retain_mut(|item| {
            drop_nulls(item);
            !item.is_null()
        }),
        _ => {}
    }
}

/// The field that a byte of a value's compact JSON belongs to. A key and its colon count as part of their field.
fn field_at(value: &Value, offset: usize) -> FieldPath {
    let mut field = FieldPath::default();
    let mut value = value;
    let mut start = 0;
    loop {
        let children: Vec<(Option<&String>, &Value)> = match value {
            Value::Object(fields) => fields.iter().map(|(key, child)| (Some(key), child)).collect(),
            Value::Array(items) => items.iter().map(|child| (None, child)).collect(),
            _ => return field,
        };
        // Each child follows a bracket or a comma. The parser stops on that one before a child of the wrong shape.
        let mut end = start;
        let found = children.into_iter().enumerate().filter(|_| offset >= start).find_map(|(index, (key, child))| {
            let child_start = end + 1 + key.map_or(0, |key| Value::from(key.as_str()).to_string().len() + 1);
            end = child_start + child.to_string().len();
            if offset < end { Some((index, key, child, child_start)) } else { None }
        });
        let Some((index, key, child, child_start)) = found else { return field };
        field = match key {
            Some(key) => field.clone().key(key),
            None => field.clone().index(index),
        };
        value = child;
        start = child_start;
    }
}

/// Serde tells what it expected only in words.
fn expects_list_or_map(problem: &str) -> bool {
    let Some((_, expected)) = problem.rsplit_once(", expected ") else { return false };
    ["a sequence", "a map", "struct "].iter().any(|start| expected.starts_with(start))
}

/// Serde quotes the value that has the wrong type, and that may be a secret.
pub fn without_value(problem: &str) -> String {
    let parts = problem
        .strip_prefix("invalid type: ")
        .and_then(|rest| Some((rest.split([' ', ',']).next()?, rest.rsplit_once(", expected ")?.1)));
    let Some((found, expected)) = parts else { return problem.to_owned() };
    let found = match found {
        "integer" | "floating" => "number",
        "sequence" => "list",
        other => other,
    };
    match expected {
        "a string" if found == "number" || found == "boolean" => {
            format!("found a {found} where a string belongs; put it in quotes")
        }
        "i32" | "i64" | "u32" => format!("found a {found} where a whole number belongs"),
        "a sequence" => format!("found a {found} where a list belongs"),
        _ if expected.starts_with("struct ") => format!("found a {found} where a map belongs"),
        _ => format!("found a {found} where {expected} belongs"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wrong_shape_is_named_by_its_field_and_never_quoted() {
        for (spec, expected) in [
            (json!({"containers": {"name": "a"}}), "spec.containers: found a map where a list belongs"),
            (json!({"containers": ["hunter2"]}), "spec.containers[0]: found a string where a map belongs"),
            (
                json!({"containers": [{}, {"image": "é", "name": [1]}]}),
                "spec.containers[1].name: found a list where a string belongs",
            ),
            (
                json!({"nodeSelector": {"a": "x", "b": 1.5}}),
                "spec.nodeSelector.b: found a number where a string belongs; put it in quotes",
            ),
            (
                json!({"hostNetwork": true, "nodeName": false}),
                "spec.nodeName: found a boolean where a string belongs; put it in quotes",
            ),
        ] {
            assert_eq!(Object::from_value(Kind::Pod, json!({"spec": spec}), "").unwrap_err().to_string(), expected);
        }
    }
}
