//! The names of the fields of Kubernetes' built-in kinds.

use std::sync::LazyLock;

use foldhash::HashMap;

struct Table {
    /// By `apiVersion` and `kind`.
    kinds: HashMap<(&'static str, &'static str), BuiltIn>,
    /// Each field has the name of its own type, or none if what lies below it is not checked.
    types: HashMap<&'static str, Vec<(&'static str, Option<&'static str>)>>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table { kinds: HashMap::default(), types: HashMap::default() };
    for line in include_str!("schema.txt").lines() {
        match line.split(' ').collect::<Vec<_>>().as_slice() {
            ["kind", api_version, kind, scope, name] => {
                table.kinds.insert(
                    (api_version, kind),
                    BuiltIn { fields: Fields(name), is_namespaced: *scope == "Namespace" },
                );
            }
            ["type", name, fields @ ..] => {
                let split = |field: &&'static str| {
                    field.split_once('=').map_or((*field, None), |(key, inner)| (key, Some(inner)))
                };
                table.types.insert(name, fields.iter().map(split).collect());
            }
            _ => {}
        }
    }
    table
});

#[derive(Clone, Copy)]
pub struct BuiltIn {
    pub fields: Fields,
    pub is_namespaced: bool,
}

/// The fields of one type. A list has the type of its items.
#[derive(Clone, Copy)]
pub struct Fields(&'static str);

pub fn of(api_version: &str, kind: &str) -> Option<BuiltIn> {
    let kinds: &HashMap<(&str, &str), BuiltIn> = &TABLE.kinds;
    kinds.get(&(api_version, kind)).copied()
}

impl Fields {
    /// Each name, with the fields below it if they are checked.
    pub fn iter(self) -> impl Iterator<Item = (&'static str, Option<Self>)> {
        TABLE.types.get(self.0).into_iter().flatten().map(|(name, inner)| (*name, inner.map(Self)))
    }

    pub fn has(self, name: &str) -> bool {
        self.iter().any(|(own, _)| own == name)
    }

    /// Whether some keys lead through a field that does not exist. Nobody can say what such a one holds.
    pub fn lacks(self, keys: &[&str]) -> bool {
        let Some((first, rest)) = keys.split_first() else { return false };
        self.iter()
            .find(|(name, _)| name == first)
            .is_none_or(|(_, inner)| inner.is_some_and(|inner| inner.lacks(rest)))
    }
}
