//! Who will, or might, make an object that is not there yet.

use crate::cluster::Cluster;
use crate::cluster::indexes::Token;
use crate::model::access::{Binding, Power};
use crate::model::pod::PodSpec;
use crate::model::{Basis, Finding, Kind, Meta};

/// How many of a namespace's bindings or workloads are searched for one that could make an object.
const SEARCHED: usize = 200;
const SECRET_MAKERS: [Kind; 4] =
    [Kind::Certificate, Kind::ExternalSecret, Kind::SealedSecret, Kind::SecretProviderClass];

/// Whether a known controller has been asked to make a Secret.
pub fn is_promised(namespace: &str, name: &str, cluster: &Cluster) -> bool {
    let token = Token::new("secret", namespace, name);
    !(cluster.certificates().indexed(token).next().is_none()
        && cluster.external_secrets().indexed(token).next().is_none()
        && cluster.sealed_secrets().indexed(token).next().is_none()
        && cluster.secret_provider_classes().indexed(token).next().is_none()
        && cluster.ingresses().indexed(token).next().is_none())
}

/// Lowers a finding about an absent ConfigMap or Secret where something unseen may make it.
pub fn unless_made(finding: Finding, kind: Kind, namespace: &str, name: &str, cluster: &Cluster) -> Finding {
    let (power, makers, is_copied) = match kind {
        Kind::Secret => (
            Power::CreateSecrets,
            &SECRET_MAKERS[..],
            cluster.secrets().namesakes(name).any(|each| is_replicated(&each.metadata)),
        ),
        _ => (
            Power::CreateConfigMaps,
            &[][..],
            cluster.config_maps().namesakes(name).any(|each| is_replicated(&each.metadata)),
        ),
    };
    let doubt = (is_copied.then(|| "its namesake is marked to be copied to other namespaces".to_owned()))
        .or_else(|| operator_in(namespace, cluster))
        .or_else(|| {
            let account = empowered_account(namespace, power, cluster)?;
            Some(format!("ServiceAccount {account} may create {} here, so a pod may make it", kind.plural()))
        })
        .or_else(|| makers.iter().find_map(|maker| cluster.why_unknown(*maker)));
    finding.rests_on(makers.iter().map(|maker| Basis::all(*maker, namespace))).doubted(doubt)
}

/// Whether an install Job or an init container in the namespace has been given the right to make such an object.
pub fn has_installer(kind: Kind, namespace: &str, cluster: &Cluster) -> bool {
    let power = if kind == Kind::Secret { Power::CreateSecrets } else { Power::CreateConfigMaps };
    cluster.workloads().in_namespace(namespace).take(SEARCHED).any(|each| {
        let sets_up = each.kind == Kind::Job && !each.is_finished() || !each.pod().init_containers.is_empty();
        sets_up && has_power(namespace, account_of(each.pod()), power, cluster)
    })
}

pub fn operator_in(namespace: &str, cluster: &Cluster) -> Option<String> {
    (cluster.with_custom_resources.contains(namespace))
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
fn empowered_account<'a>(namespace: &str, power: Power, cluster: &'a Cluster) -> Option<&'a str> {
    let accounts = cluster.workloads().in_namespace(namespace).take(SEARCHED).map(|each| account_of(each.pod()));
    let mut accounts: Vec<&str> = accounts.collect();
    accounts.sort_unstable();
    accounts.dedup();
    accounts.into_iter().find(|account| has_power(namespace, account, power, cluster))
}

/// Whether a ServiceAccount has a power in its own namespace.
pub fn has_power(namespace: &str, account: &str, power: Power, cluster: &Cluster) -> bool {
    let grants = |binding: &Binding| {
        let name = binding.role_ref.name.as_str();
        let role = if binding.role_ref.kind == "Role" {
            cluster.roles().get(namespace, name)
        } else {
            cluster.cluster_roles().named(name)
        };
        // A cluster file need not list the roles that Kubernetes makes.
        role.map_or(matches!(name, "cluster-admin" | "admin" | "edit"), |role| role.powers.contains(&power))
    };
    let [named, implied] = [namespace, ""].map(|written| Token::new("subject", written, account));
    let local = [named, implied].into_iter().flat_map(|token| cluster.role_bindings().indexed(token));
    let local = local.filter(|binding| binding.metadata.namespace == namespace);
    local.chain(cluster.cluster_role_bindings().indexed(named)).any(|binding| grants(binding))
}
