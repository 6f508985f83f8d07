//! Whether Foregate's webhooks are at work in an audited cluster.

use foregate_cluster::Cluster;
use foregate_cluster::dry_runs::Probe;
use foregate_model::kinds::mutator::Webhook;
use foregate_model::values::text::printable;
use serde::Serialize;

/// `None` stands for what could not be learnt.
#[derive(Clone, PartialEq, Serialize)]
pub struct WebhookState {
    webhook: &'static str,
    registered: Option<bool>,
    trusted: Option<bool>,
    called: Option<bool>,
    /// Worded to follow "the webhook is".
    message: String,
}

/// Without a probe, only what the configurations show.
pub fn states(cluster: &Cluster, probe: Option<&Probe>) -> Vec<WebhookState> {
    cluster.own_webhooks().into_iter().map(|(webhook, hooks)| state(webhook, hooks.as_deref(), probe)).collect()
}

fn state(webhook: &'static str, hooks: Option<&[&Webhook]>, probe: Option<&Probe>) -> WebhookState {
    const REGISTERED: Option<bool> = Some(true);
    let mode =
        probe.and_then(|probe| Some((&probe.namespace, &probe.answers.iter().find(|(name, _)| name == webhook)?.1)));
    let refusal = probe.and_then(|probe| probe.refusal.as_deref());
    let failure = refusal.filter(|text| text.contains(&format!("failed calling webhook \"{webhook}.foregate.dev")));
    // For a URL without a bundle, the API server uses its system's roots.
    let lacks_bundle =
        |hook: &&Webhook| hook.client_config.as_ref().is_some_and(|to| to.service.is_some() && to.ca_bundle.is_empty());
    let (registered, trusted, called, message) = match (hooks, mode, failure, refusal) {
        (_, Some((namespace, mode)), ..) => (
            REGISTERED,
            Some(true),
            Some(true),
            format!("registered, trusted and being called, in {mode} mode for namespace {namespace}"),
        ),
        (None, ..) => (None, None, None, "perhaps not registered: webhook configurations could not be read".to_owned()),
        (Some([]), ..) => (Some(false), None, Some(false), "not registered".to_owned()),
        (Some(hooks), ..) if hooks.iter().all(lacks_bundle) => {
            (REGISTERED, Some(false), Some(false), "registered but not trusted, for want of a CA bundle".to_owned())
        }
        (_, _, Some(why), _) => (
            REGISTERED,
            why.contains("certificate").then_some(false),
            Some(false),
            format!("registered but not being called: {why}"),
        ),
        (.., Some(why)) => (REGISTERED, None, None, format!("registered; a dry run to show more was refused: {why}")),
        _ if probe.is_none() => (REGISTERED, None, None, "registered; no dry run was sent to show more".to_owned()),
        _ => {
            let message = "registered but not being called, for a dry run got no answer: the replicas are down, behind a \
                firewall or of an older version, or their certificate is not trusted (see foregate_webhook_trusted)";
            (REGISTERED, None, Some(false), message.to_owned())
        }
    };
    WebhookState { webhook, registered, trusted, called, message }
}

/// One line for both where they agree.
pub fn lines(states: &[WebhookState]) -> Vec<String> {
    let off = |state: &WebhookState| if state.called == Some(false) { " Nothing is enforced." } else { "" };
    let lines = match states {
        [one, other] if one.message == other.message => {
            vec![format!("Foregate's webhooks are {}.{}", one.message, off(one))]
        }
        _ => states.iter().map(|state| format!("Foregate's {} webhook is {}.", state.webhook, state.message)).collect(),
    };
    lines.iter().map(printable).collect()
}
