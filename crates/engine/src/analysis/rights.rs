//! What the ServiceAccounts and operators of a cluster are allowed to write.

use foregate_cluster::indexes::IndexKey;
use foregate_cluster::{Sought, View};
use foregate_model::kinds::access::{Binding, Permission, Role};

/// How many of a namespace's workloads are searched for one that could make an object.
pub(crate) const SEARCHED: usize = 200;

/// An account with a power, under which some workload of the namespace runs.
pub(crate) fn empowered_account<'a>(namespace: &str, power: Permission, view: View<'a>) -> Option<&'a str> {
    if !is_granted_in(namespace, power, view) {
        return None;
    }
    let accounts = view.workloads_in(namespace).take(SEARCHED).map(|each| each.pod().account());
    let mut accounts: Vec<&str> = accounts.collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts.into_iter().find(|account| has_power(namespace, account, power, view))
}

/// Whether any ServiceAccount of a namespace may have a power there. If none does, its workloads need not be read, and
/// so the webhook need not read them again.
pub(crate) fn is_granted_in(namespace: &str, power: Permission, view: View) -> bool {
    let is_for_namespace = |binding: &&Binding| {
        binding.subjects.iter().any(|subject| subject.namespace == namespace) || binding.metadata.namespace == namespace
    };
    let bindings = view.role_bindings().watched_in(namespace).chain(view.cluster_role_bindings().watched());
    bindings.filter(is_for_namespace).any(|binding| grants(binding, power, view))
}

fn grants(binding: &Binding, power: Permission, view: View) -> bool {
    let name = binding.role_ref.name.as_str();
    // A cluster file need not list the roles that Kubernetes makes.
    role_of(binding, view)
        .map_or(matches!(name, "cluster-admin" | "admin" | "edit"), |role| role.powers.contains(&power))
}

/// Whether a ServiceAccount has a power in its own namespace.
pub(crate) fn has_power(namespace: &str, account: &str, power: Permission, view: View) -> bool {
    let [named, implied] = [namespace, ""].map(|written| IndexKey::new("subject", written, account));
    let local = [named, implied].into_iter().flat_map(|index_key| view.role_bindings().indexed(index_key));
    let local = local.filter(|binding| binding.metadata.namespace == namespace);
    local.chain(view.cluster_role_bindings().indexed(named)).any(|binding| grants(binding, power, view))
}

pub(crate) fn role_of<'a>(binding: &Binding, view: View<'a>) -> Option<&'a Role> {
    let namespace = &binding.metadata.namespace;
    let name = &binding.role_ref.name;
    if binding.role_ref.kind == "Role" { view.roles().get(namespace, name) } else { view.cluster_roles().named(name) }
        .found()
}

/// Whether a ServiceAccount has been given the right to write this one object, by its name.
pub(crate) fn has_named_writer(resource: &str, namespace: &str, name: &str, view: View) -> bool {
    let writes_it = |role: &Role| {
        let mut rules = role.rules.iter().filter(|rule| rule.resource_names.iter().any(|each| each == name));
        rules.any(|rule| ["create", "update", "patch"].iter().any(|verb| rule.allows(verb, resource)))
    };
    let bindings = view.role_bindings().watched_in(namespace).take(SEARCHED);
    bindings.filter(|binding| !binding.subjects.is_empty()).filter_map(|binding| role_of(binding, view)).any(writes_it)
}

/// Whether the operator of one of a namespace's custom resources may create one of these resources. An operator shows
/// by a role that names its kind and writes to it.
pub(crate) fn has_operator_that_creates(sought: Sought, resources: &[&str], namespace: &str, view: View) -> bool {
    if !view.has_operator(sought, namespace) {
        return false;
    }
    let creates = |role: &&Role| {
        view.spend(role.rules.len())
            && role.rules.iter().any(|rule| resources.iter().any(|resource| rule.allows("create", resource)))
    };
    let operates = |role: &Role| {
        let named = role.rules.iter().flat_map(|rule| &rule.resources);
        named.take_while(|_| view.spend(4)).any(|resource| {
            let plural = resource.split('/').next().unwrap_or_default();
            view.has_custom_resource(sought, namespace, plural)
        })
    };
    // Operators add their kinds to these for people, who are no operators.
    let is_for_people = |role: &&Role| matches!(role.metadata.name.as_str(), "admin" | "edit");
    let roles = view.cluster_roles().watched().chain(view.roles().watched_in(namespace));
    roles.filter(|role| !is_for_people(role)).filter(creates).any(operates)
}
