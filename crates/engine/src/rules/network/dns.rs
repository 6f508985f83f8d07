use std::net::IpAddr;

use foregate_model::Finding;
use foregate_model::findings::repair::Repair;
use foregate_model::values::text::list;

use crate::analysis::pods::Pods;
use crate::analysis::service_calls::ServiceCall;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "network/dns",
    summary: "A pod names a Service that its DNS policy cannot resolve",
    documentation: "\
Only the cluster's DNS knows Services. A pod does not ask it with `dnsPolicy: Default`, which despite its name is \
the node's resolver; with `hostNetwork`, unless the policy is `ClusterFirstWithHostNet`; or with `dnsPolicy: None` \
and only public name servers. The setting that names the Service may be unused, so the verdict is `suspect`.

Use `ClusterFirst`, or `ClusterFirstWithHostNet` on the host's network.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let spec = pods.spec;
    let view = context.view;
    let servers = spec.dns_config.as_ref().map_or(&[][..], |config| &config.nameservers);
    let why = match spec.dns_policy.as_str() {
        _ if !spec.host_aliases.is_empty() || !servers.iter().all(|server| is_public(server)) => return,
        "None" => format!("dnsPolicy None leaves it only the nameservers {}", list(servers)),
        "Default" => "dnsPolicy Default is the node's resolver".to_owned(),
        "" | "ClusterFirst" if spec.host_network => {
            "with hostNetwork, this dnsPolicy falls back to the node's resolver".to_owned()
        }
        _ => return,
    };
    let Some(dial) =
        ServiceCall::all_of(pods.workload, view).into_iter().find(|dial| dial.service(view).found().is_some())
    else {
        return;
    };
    let field = pods.workload.field("spec.dnsPolicy");
    let policy = if spec.host_network { "ClusterFirstWithHostNet" } else { "ClusterFirst" };
    context.report(
        Finding::suspect(
            field.clone(),
            format!("will not resolve {}, which {} names: {why}", dial.address, dial.origin()),
        )
        .fix(format!("write dnsPolicy: {policy}"))
        .repair(Repair::suggest(field, policy)),
    );
}

/// Any other address may be the cluster's DNS, or a cache of it.
fn is_public(server: &str) -> bool {
    match server.parse() {
        Ok(IpAddr::V4(address)) => {
            !(address.is_private() || address.is_loopback() || address.is_link_local() || address.octets()[0] == 100)
        }
        Ok(IpAddr::V6(address)) => address.segments()[0] >> 13 == 1,
        Err(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn only_the_clusters_resolver_knows_services() {
        let (db, app) = (service("db", ""), |pod: &str| deployment("api", "env: [{name: DB_HOST, value: db}]", pod));
        assert_says(&caught(RULE.id, &db, &app("hostNetwork: true")), &["Suspect Warn", "ClusterFirstWithHostNet"]);
        assert_says(&caught(RULE.id, &db, &app("dnsPolicy: None, dnsConfig: {nameservers: [9.9.9.9]}")), &["9.9.9.9"]);
        assert_says(&caught(RULE.id, &db, &app("dnsPolicy: Default")), &["node's resolver"]);
        assert_quiet(RULE.id, &db, &app("dnsPolicy: None, dnsConfig: {nameservers: [172.20.0.10]}"));
        assert_quiet(RULE.id, "", &app("hostNetwork: true"));
    }
}
