//! Who will, or might, make an object that is not there yet.

use crate::cluster::View;
use crate::cluster::indexes::Token;
use crate::model::access::{Binding, Power};
use crate::model::workload::Workload;

use crate::model::access::Role;
use crate::model::{Doubt, Finding, Kind, Meta};

/// How many of a namespace's bindings or workloads are searched for one that could make an object.
const SEARCHED: usize = 200;
/// An installer has done its work by the time that a workload is this old.
const SETTING_UP: jiff::SignedDuration = jiff::SignedDuration::from_mins(10);
const SECRET_MAKERS: [Kind; 4] =
    [Kind::Certificate, Kind::ExternalSecret, Kind::SealedSecret, Kind::SecretProviderClass];

/// Whether a known controller has been asked to make a Secret.
pub fn is_promised(namespace: &str, name: &str, view: View) -> bool {
    let token = Token::new("secret", namespace, name);
    !(view.certificates().indexed_in(namespace, token).next().is_none()
        && view.external_secrets().indexed_in(namespace, token).next().is_none()
        && view.sealed_secrets().indexed_in(namespace, token).next().is_none()
        && view.secret_provider_classes().indexed_in(namespace, token).next().is_none()
        && view.ingresses().indexed_in(namespace, token).next().is_none())
        || [view.gateways(), view.listener_sets()]
            .into_iter()
            .any(|all| all.is_known() && all.indexed_in(namespace, token).next().is_some())
}

/// Lowers a finding about an absent ConfigMap or Secret where something unseen may make it.
pub fn unless_made(finding: Finding, kind: Kind, namespace: &str, name: &str, view: View) -> Finding {
    let (power, makers, is_copied) = match kind {
        Kind::Secret => (
            Power::CreateSecrets,
            &SECRET_MAKERS[..],
            view.secrets().namesakes(name).any(|each| is_replicated(&each.metadata)),
        ),
        _ => (
            Power::CreateConfigMaps,
            &[][..],
            view.config_maps().namesakes(name).any(|each| is_replicated(&each.metadata)),
        ),
    };
    let doubt = (is_copied.then(|| "a replicator may copy it here".to_owned()))
        .or_else(|| operator_in(namespace, view))
        .or_else(|| {
            let account = empowered_account(namespace, power, view)?;
            Some(format!("ServiceAccount {account} may create {} here, so a pod may make it", kind.plural()))
        })
        .or_else(|| makers.iter().find_map(|maker| view.why_unknown(*maker)));
    finding.doubt(Doubt::MayBeMade, doubt)
}

/// Whether a workload that sets things up has been given the right to make such an object: an install Job, an init
/// container, or one that is being installed beside `needy`.
pub fn has_installer(kind: Kind, needy: &Workload, view: View) -> bool {
    let power = if kind == Kind::Secret { Power::CreateSecrets } else { Power::CreateConfigMaps };
    let namespace = needy.namespace();
    view.workloads_in(namespace).take(SEARCHED).any(|each| {
        let is_sibling = each.serves() && is_new(&each.metadata, view) && each.id() != needy.id();
        let sets_up = each.kind == Kind::Job && !each.is_finished() || !each.pod().init_containers.is_empty();
        (sets_up || is_sibling) && has_power(namespace, each.pod().account(), power, view)
    })
}

/// Whether whatever an object's installer makes may still be on its way.
pub fn is_new(meta: &Meta, view: View) -> bool {
    meta.creation_timestamp.is_none_or(|created| view.as_of().duration_since(created) < SETTING_UP)
}

/// Who might make pods in a namespace at run time.
pub fn pod_maker_in(namespace: &str, view: View) -> Option<String> {
    operator_in(namespace, view).or_else(|| {
        let account = empowered_account(namespace, Power::CreatePods, view)?;
        Some(format!("ServiceAccount {account} may create pods here, so a pod may make them"))
    })
}

pub fn operator_in(namespace: &str, view: View) -> Option<String> {
    view.has_operator(namespace)
        .then(|| format!("namespace {namespace} has custom resources, whose operator may make it"))
}

fn is_replicated(meta: &Meta) -> bool {
    let marks = ["/reflection-auto-enabled", "/replicate-to", "/replicate-to-matching", "kubed.appscode.com/sync"];
    meta.annotations.keys().any(|key| marks.iter().any(|mark| key.ends_with(mark)))
}

/// An account with a power, under which some workload of the namespace runs.
fn empowered_account<'a>(namespace: &str, power: Power, view: View<'a>) -> Option<&'a str> {
    let accounts = view.workloads_in(namespace).take(SEARCHED).map(|each| each.pod().account());
    let mut accounts: Vec<&str> = accounts.collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts.into_iter().find(|account| has_power(namespace, account, power, view))
}

/// Whether a ServiceAccount has a power in its own namespace.
pub fn has_power(namespace: &str, account: &str, power: Power, view: View) -> bool {
    let grants = |binding: &Binding| {
        let name = binding.role_ref.name.as_str();
        let role = role_of(binding, view);
        // A cluster file need not list the roles that Kubernetes makes.
        role.map_or(matches!(name, "cluster-admin" | "admin" | "edit"), |role| role.powers.contains(&power))
    };
    let [named, implied] = [namespace, ""].map(|written| Token::new("subject", written, account));
    let local = [named, implied].into_iter().flat_map(|token| view.role_bindings().indexed(token));
    let local = local.filter(|binding| binding.metadata.namespace == namespace);
    local.chain(view.cluster_role_bindings().indexed(named)).any(grants)
}

pub fn role_of<'a>(binding: &Binding, view: View<'a>) -> Option<&'a Role> {
    let (namespace, name) = (&binding.metadata.namespace, &binding.role_ref.name);
    if binding.role_ref.kind == "Role" { view.roles().get(namespace, name) } else { view.cluster_roles().named(name) }
        .found()
}
