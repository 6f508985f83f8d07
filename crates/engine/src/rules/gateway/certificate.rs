use foregate_cluster::{Lookup, View};
use foregate_model::kinds::gateway::Reference;
use foregate_model::{FieldPath, Finding, Kind};

use super::wording::{listener_field, victim};
use crate::analysis::absence::absent_here;
use crate::analysis::gateway::grants::GatewayReference;
use crate::analysis::gateway::parent::Parent;
use crate::analysis::makers::{is_promised, unless_made};
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "gateway/certificate",
    summary: "A listener's certificate does not exist, or may not be used",
    documentation: "\
A listener that ends TLS is not programmed until each of its `certificateRefs` is a Secret with `tls.crt` and \
`tls.key`. One in another namespace needs a ReferenceGrant there, for the kind that holds the listener. A Secret \
that cert-manager or another known controller will make counts as there. A listener with neither a certificate nor \
`options` is `suspect`, since a cloud's controller may take one from elsewhere. AWS's controller never reads these \
Secrets, and has a rule of its own.

Create the Secret or the grant, or ask cert-manager for the certificate.",
    patches: &[],
    on: &[On::Listeners(check)],
};

fn check(parent: Parent, context: &mut Context) {
    let view = context.view;
    for (index, listener) in parent.listeners().iter().enumerate().filter(|(_, each)| each.terminates_tls()) {
        let controller = parent.class(view).map(|class| class.spec.controller_name.as_str());
        if controller.is_some_and(|name| name.starts_with("gateway.k8s.aws/")) {
            return;
        }
        let effect = format!("will not serve its listener {}", listener.name);
        let references = listener.tls.iter().flat_map(|tls| tls.certificate_refs.iter().enumerate());
        let of_secrets = references.filter_map(|(at, each)| {
            judge(parent, each, listener_field(index, "tls.certificateRefs").index(at), &effect, view)
        });
        let has_none = listener.tls.as_ref().is_none_or(|tls| tls.certificate_refs.is_empty() && !tls.has_options)
            && controller.is_some_and(|name| !name.contains("gke.io") && !name.contains("k8s.aws"));
        let bare = if has_none {
            let finding = Finding::suspect(
                listener_field(index, "tls"),
                format!("{effect}: it ends TLS, and has no certificate"),
            );
            Some(finding.key(&listener.name).fix("name a Secret under tls.certificateRefs"))
        } else {
            None
        };
        for finding in of_secrets.chain(bare) {
            context.report_once(finding.all_evidence(victim(parent, listener, view)));
        }
    }
}

fn judge(parent: Parent, reference: &Reference, field: FieldPath, effect: &str, view: View) -> Option<Finding> {
    let namespace = reference.namespace_or(parent.namespace());
    let name = reference.name.as_str();
    if !reference.is_core("Secret") {
        let finding = Finding::suspect(
            field.key("kind"),
            format!("{effect}: its certificate {name} is no Secret of the core group"),
        );
        return if !reference.group.contains('.') || reference.kind == "Certificate" {
            Some(finding.key(name).fix("name a Secret, and leave out group and kind"))
        } else {
            None
        };
    }
    let crossing = GatewayReference { from: (parent.kind, parent.namespace()), to: (Kind::Secret, namespace), name };
    if !crossing.is_granted(view)? {
        return Some(crossing.refusal(field.key("namespace"), effect, view));
    } else if namespace == parent.namespace() && parent.object.asks_for_certificates() {
        return None;
    }
    let finding = |fault: &str| {
        Finding::waits(field.clone().key("name"), format!("{effect}: Secret {namespace}/{name} {fault}"))
            .key(format!("Secret/{name}"))
    };
    let finding = match view.secrets().get(namespace, name) {
        Lookup::Found(secret) if !secret.holds_certificate() => {
            finding("lacks tls.crt or tls.key").fix("make it again with `kubectl create secret tls`")
        }
        Lookup::Absent if !view.may_tell_of(namespace) => {
            finding("does not exist").fix(format!("create it in namespace {namespace}"))
        }
        Lookup::Absent => unless_made(
            absent_here(finding("does not exist"), view.secrets(), namespace, name),
            Kind::Secret,
            namespace,
            name,
            view,
        ),
        _ => return None,
    };
    if !is_promised(namespace, name, view) { Some(finding) } else { None }
}

#[cfg(test)]
mod tests {
    use foregate_testing::EditText;

    use super::RULE;
    use crate::rules::gateway::fixtures::*;

    fn secured(certificate: &str) -> String {
        gateway(&format!("{{name: https, protocol: HTTPS, port: 443, tls: {{certificateRefs: [{certificate}]}}}}"))
    }

    #[test]
    fn the_secret_must_hold_a_certificate() {
        let (front, secret) = (secured("{name: keys}"), |rest| object("v1", "Secret", "keys", rest));
        assert_says(
            &caught(RULE.id, &ruled(""), &front),
            &["Waits Warn", "keys does not exist", "so HTTPRoute default/shop"],
        );
        assert_says(&caught(RULE.id, &secret("data: {cert: ''}"), &front), &["lacks tls.crt"]);
        assert_quiet(RULE.id, &secret("type: kubernetes.io/tls"), &front);
        assert_quiet(
            RULE.id,
            "",
            &front.edit("{name: front}", "{name: front, annotations: {cert-manager.io/issuer: own}}"),
        );
        assert_quiet(RULE.id, &aws("alb", ""), &front);
        assert_says(&caught(RULE.id, "", &secured("{name: keys, kind: ConfigMap}")), &["Suspect Warn", "no Secret"]);
    }

    #[test]
    fn one_of_another_namespace_needs_a_grant() {
        let (front, secret) = (
            secured("{name: keys, namespace: vault}"),
            within("vault", &object("v1", "Secret", "keys", "type: kubernetes.io/tls")),
        );
        assert_says(&caught(RULE.id, &secret, &front), &["no ReferenceGrant lets it refer to Secret vault/keys"]);
        assert_quiet(RULE.id, &(secret + &grant("vault", "kind: Gateway, namespace: default", "kind: Secret")), &front);
    }

    #[test]
    fn only_a_listener_that_ends_tls_needs_one() {
        let proxy = class("example.com/proxy", "");
        assert_says(&caught(RULE.id, &proxy, &secured("")), &["Suspect Warn", "has no certificate"]);
        assert_quiet(RULE.id, &proxy, &secured("").edit("tls: {", "tls: {options: {store: own}, "));
        assert_quiet(RULE.id, &proxy, &gateway("{name: tls, protocol: TLS, port: 443, tls: {mode: Passthrough}}"));
    }
}
