//! Who will, or might, make an object that is not there yet.

use crate::cluster::View;
use crate::cluster::indexes::Token;
use crate::model::access::{Binding, Power};
use crate::model::pod::PodSpec;
use crate::model::{Doubt, Finding, Kind, Meta};

/// How many of a namespace's bindings or workloads are searched for one that could make an object.
const SEARCHED: usize = 200;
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
    let doubt = (is_copied.then(|| "its namesake is marked to be copied to other namespaces".to_owned()))
        .or_else(|| operator_in(namespace, view))
        .or_else(|| {
            let account = empowered_account(namespace, power, view)?;
            Some(format!("ServiceAccount {account} may create {} here, so a pod may make it", kind.plural()))
        })
        .or_else(|| makers.iter().find_map(|maker| view.why_unknown(*maker)));
    finding.doubt(Doubt::MayBeMade, doubt)
}

/// Whether an install Job or an init container in the namespace has been given the right to make such an object.
pub fn has_installer(kind: Kind, namespace: &str, view: View) -> bool {
    let power = if kind == Kind::Secret { Power::CreateSecrets } else { Power::CreateConfigMaps };
    view.workloads_in(namespace).take(SEARCHED).any(|each| {
        let sets_up = each.kind == Kind::Job && !each.is_finished() || !each.pod().init_containers.is_empty();
        sets_up && has_power(namespace, account_of(each.pod()), power, view)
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

pub fn account_of(pod: &PodSpec) -> &str {
    [&pod.service_account_name, &pod.service_account]
        .into_iter()
        .find(|name| !name.is_empty())
        .map_or("default", String::as_str)
}

/// An account with a power, under which some workload of the namespace runs.
fn empowered_account<'a>(namespace: &str, power: Power, view: View<'a>) -> Option<&'a str> {
    let accounts = view.workloads_in(namespace).take(SEARCHED).map(|each| account_of(each.pod()));
    let mut accounts: Vec<&str> = accounts.collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts.into_iter().find(|account| has_power(namespace, account, power, view))
}

/// Whether a ServiceAccount has a power in its own namespace.
pub fn has_power(namespace: &str, account: &str, power: Power, view: View) -> bool {
    let grants = |binding: &Binding| {
        let name = binding.role_ref.name.as_str();
        let role = if binding.role_ref.kind == "Role" {
            view.roles().get(namespace, name).found()
        } else {
            view.cluster_roles().named(name).found()
        };
        // A cluster file need not list the roles that Kubernetes makes.
        role.map_or(matches!(name, "cluster-admin" | "admin" | "edit"), |role| role.powers.contains(&power))
    };
    let [named, implied] = [namespace, ""].map(|written| Token::new("subject", written, account));
    let local = [named, implied].into_iter().flat_map(|token| view.role_bindings().indexed(token));
    let local = local.filter(|binding| binding.metadata.namespace == namespace);
    local.chain(view.cluster_role_bindings().indexed(named)).any(grants)
}
