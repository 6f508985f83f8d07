//! The names that an object asks an ACME issuer for, and the solver that cert-manager chooses for each.

use foregate_cluster::View;
use foregate_model::kinds::issuer::{Acme, Solver, SolverSelector};
use foregate_model::{FieldPath, Labels, Meta, Object, ObjectRef};

pub struct Order<'a> {
    pub issuer: ObjectRef,
    pub acme: &'a Acme,
    /// Of the Certificate, or of the Ingress whose labels its Certificate gets.
    pub metadata: &'a Meta,
    pub names: Vec<(FieldPath, &'a str)>,
}

impl<'a> Order<'a> {
    /// `None` unless it asks an ACME issuer that needs a challenge to be answered.
    pub fn of(object: &'a Object, view: View<'a>) -> Option<Self> {
        let metadata = object.meta();
        let (is_shared, issuer_name) = issuer_of(object)?;
        let (issuers, namespace) =
            if is_shared { (view.cluster_issuers(), "") } else { (view.issuers(), metadata.namespace.as_str()) };
        let issuer = issuers.get(namespace, issuer_name).found()?;
        // A commercial CA may have validated the domains beforehand, and then sets no challenge.
        let acme = issuer.spec.acme.as_deref().filter(|acme| acme.external_account_binding.is_none())?;
        Some(Self { issuer: ObjectRef::of(issuers.kind, &issuer.metadata), acme, metadata, names: names_of(object) })
    }

    /// The solvers whose selectors match a name, each with its rank.
    pub fn selecting(&self, name: &'a str) -> impl Iterator<Item = (Rank, &'a Solver)> {
        let labels = &self.metadata.labels;
        self.acme.solvers.iter().filter_map(move |solver| Some((rank(&solver.selector, name, labels)?, solver)))
    }

    /// Of equal ones, the first is chosen.
    pub fn solver_of(&self, name: &'a str) -> Option<&'a Solver> {
        let can_answer = |solver: &Solver| solver.dns01.is_some() || solver.http01.is_some() && !is_wildcard(name);
        let able = self.selecting(name).filter(|(_, solver)| can_answer(solver));
        able.min_by_key(|(rank, _)| std::cmp::Reverse(*rank)).map(|(_, solver)| solver)
    }
}

pub fn is_wildcard(name: &str) -> bool {
    name.starts_with("*.")
}

/// Whether it is a ClusterIssuer, and its name.
fn issuer_of(object: &Object) -> Option<(bool, &str)> {
    let meta = object.meta();
    match object {
        // The Ingress that owns one is judged in its place.
        Object::Certificate(certificate) if meta.owner().is_none() => {
            let issuer = &certificate.spec.issuer_ref;
            let is_own = matches!(issuer.group.as_str(), "" | "cert-manager.io");
            if is_own { Some((issuer.kind == "ClusterIssuer", &issuer.name)) } else { None }
        }
        Object::Ingress(_) if !meta.annotations.keys().any(|key| key.starts_with("cert-manager.io/issuer-")) => {
            let shared = meta.annotation("cert-manager.io/cluster-issuer").map(|name| (true, name));
            shared.or_else(|| Some((false, meta.annotation("cert-manager.io/issuer")?)))
        }
        _ => None,
    }
}

fn names_of(object: &Object) -> Vec<(FieldPath, &str)> {
    let mut names = Vec::new();
    match object {
        Object::Certificate(certificate) => {
            let spec = &certificate.spec;
            for (index, name) in spec.dns_names.iter().enumerate() {
                names.push((FieldPath::of("spec.dnsNames").index(index), name.as_str()));
            }
            if !spec.common_name.is_empty() && !spec.dns_names.contains(&spec.common_name) {
                names.push((FieldPath::of("spec.commonName"), &spec.common_name));
            }
        }
        Object::Ingress(ingress) => {
            for (at, tls) in ingress.spec.tls.iter().enumerate().filter(|(_, tls)| !tls.secret_name.is_empty()) {
                let hosts = FieldPath::of("spec.tls").index(at).key("hosts");
                names.extend(
                    tls.hosts.iter().enumerate().map(|(index, host)| (hosts.clone().index(index), host.as_str())),
                );
            }
        }
        _ => {}
    }
    names
}

/// Whether the name itself is listed, the parts of the longest matching zone, and the number of labels. More is better.
pub type Rank = (bool, usize, usize);

fn rank(selector: &SolverSelector, name: &str, labels: &Labels) -> Option<Rank> {
    // The ACME server gives each name back in lower case.
    let name = name.to_lowercase();
    let is_listed = selector.dns_names.contains(&name);
    let parts_of_zone = |zone: &String| {
        let zone = zone.trim_end_matches('.').to_lowercase();
        let is_within = name.strip_suffix(&zone).is_some_and(|start| start.is_empty() || start.ends_with('.'));
        if is_within { Some(zone.split('.').count()) } else { None }
    };
    let longest_zone = selector.dns_zones.iter().filter_map(parts_of_zone).max();
    let matches = (is_listed || selector.dns_names.is_empty())
        && (longest_zone.is_some() || selector.dns_zones.is_empty())
        && labels.includes(&selector.match_labels);
    if matches { Some((is_listed, longest_zone.unwrap_or(0), selector.match_labels.len())) } else { None }
}

#[cfg(test)]
pub mod fixtures {
    use crate::rules::testing::*;

    /// The ClusterIssuer `public`.
    pub fn issuer(solvers: &str) -> String {
        object("cert-manager.io/v1", "ClusterIssuer", "public", &format!("spec: {{acme: {{solvers: [{solvers}]}}}}"))
    }

    pub fn certificate(name: &str) -> String {
        let spec = format!("spec: {{issuerRef: {{kind: ClusterIssuer, name: public}}, dnsNames: ['{name}']}}");
        object("cert-manager.io/v1", "Certificate", "site", &spec)
    }
}
