use foregate_model::findings::platform::Basis;
use foregate_model::{Aspect, Finding, Kind, Verdict};

use crate::analysis::kubelet::by_kubelet;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "container/hostname",
    summary: "A pod's full name is too long to be its hostname",
    documentation: "\
With `setHostnameAsFQDN`, the hostname is `POD.SUBDOMAIN.NAMESPACE.svc.DOMAIN`, and Linux allows 64 characters. A \
longer one leaves the pod in ContainerCreating. The cluster's domain cannot be seen, so the rule denies only a name \
that is too long without it. One that is too long with `cluster.local` is `suspect`.

Shorten the workload's name or its subdomain, or remove `setHostnameAsFQDN`.",
    patches: &[],
    on: &[On::Workload(check)],
};

const LONGEST: usize = 64;
const USUAL_DOMAIN: &str = "cluster.local";
/// A generated name is cut to this.
const LONGEST_POD_NAME: usize = 63;

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let spec = pods.spec;
    let is_set = workload.kind == Kind::StatefulSet;
    let subdomain = if is_set { &workload.spec.service_name } else { &spec.subdomain };
    if !spec.set_hostname_as_fqdn || subdomain.is_empty() || spec.host_network || spec.hostname_override.is_some() {
        return;
    }
    // The least that a controller adds to the workload's name, and what it usually adds.
    let (least, usual) = match workload.kind {
        Kind::Pod => (0, 0),
        Kind::StatefulSet => (2, 2),
        Kind::Deployment | Kind::Rollout => (8, 17),
        Kind::Job => (2, 6),
        Kind::CronJob => (11, 15),
        _ => (6, 6),
    };
    let rest = format!(".{subdomain}.{}.svc.", workload.namespace());
    let length = |added: usize| match spec.hostname.len() {
        written if written > 0 && !is_set => written + rest.len(),
        _ => (workload.metadata.name.len() + added).min(LONGEST_POD_NAME) + rest.len(),
    };
    let likely = length(usual) + USUAL_DOMAIN.len();
    if likely <= LONGEST {
        return;
    }
    let verdict = if length(least) > LONGEST { Verdict::Fails } else { Verdict::Suspect };
    let outcome = format!(
        "will stay in ContainerCreating: its hostname would have {likely} characters, and Linux allows {LONGEST}"
    );
    let finding = Finding::new(verdict, workload.field("spec.setHostnameAsFQDN"), outcome)
        .evidence(format!("it is the pod's name and then {rest}{USUAL_DOMAIN}, if that is the cluster's domain"))
        .fix(format!("shorten the name or the subdomain by {}, or remove setHostnameAsFQDN", likely - LONGEST));
    context.report(by_kubelet(finding.stops_pods().established_on(Basis::Linux), Aspect::Containers, context.view));
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn named(subdomain: usize, pod: &str) -> String {
        deployment("api", "", &format!("setHostnameAsFQDN: true, subdomain: {}, {pod}", "s".repeat(subdomain)))
    }

    #[test]
    fn it_is_denied_only_if_no_domain_is_short_enough() {
        assert_says(&caught(RULE.id, "", &named(40, "")), &["Fails Deny", "87 characters"]);
        assert_says(&caught(RULE.id, "", &named(18, "")), &["Suspect Warn", "by 1,"]);
        assert_quiet(RULE.id, "", &named(17, ""));
        assert_quiet(RULE.id, "", &named(30, "hostname: api"));
        assert_quiet(RULE.id, "", &named(40, "").edit("FQDN: true", "FQDN: false"));
    }
}
