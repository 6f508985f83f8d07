//! Whether the API server would call this server, as far as the webhook configurations show.

use axum::http::Uri;
use base64::Engine;
use foregate_cluster::Cluster;
use foregate_model::kinds::mutator::{ClientConfig, Webhook};

use super::tls::Tls;

pub struct Registration {
    /// `validate` or `mutate`.
    pub(crate) webhook: &'static str,
    pub(crate) is_registered: bool,
    /// Whether its CA bundle vouches for the served certificate, under the name that the API server dials.
    pub(crate) is_trusted: bool,
}

/// One for each webhook whose kind can be read. `name` is that of this installation's Service.
pub fn of(name: &str, cluster: &Cluster, tls: &Tls) -> Vec<Registration> {
    let registration = |(webhook, hooks): (&'static str, Option<Vec<&Webhook>>)| {
        let ours = hooks?.into_iter().filter_map(|hook| hook.client_config.as_deref());
        let ours: Vec<&ClientConfig> =
            ours.filter(|to| to.service.as_ref().is_none_or(|service| service.name == name)).collect();
        Some(Registration {
            webhook,
            is_registered: !ours.is_empty(),
            is_trusted: ours.iter().any(|to| trusts(to, tls) == Some(true)),
        })
    };
    cluster.own_webhooks().into_iter().filter_map(registration).collect()
}

fn trusts(client: &ClientConfig, tls: &Tls) -> Option<bool> {
    let host = match &client.service {
        Some(service) => format!("{}.{}.svc", service.name, service.namespace),
        None => client.url.parse::<Uri>().ok()?.host()?.trim_matches(['[', ']']).to_owned(),
    };
    let bundle = base64::engine::general_purpose::STANDARD.decode(&client.ca_bundle).ok()?;
    Some(tls.is_trusted_by(&bundle, &host))
}
