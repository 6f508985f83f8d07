use foregate_model::kinds::aws_access::{AcmCertificate, Arn, CERTIFICATES};
use foregate_model::values::text::{comma_items, list};
use foregate_model::{FieldPath, Finding};

use super::{access, fault};
use crate::analysis::alb::owner::{
    Alb, {self as alb},
};
use crate::analysis::gateway::aws::AwsGateway;
use crate::analysis::gateway::parent::Parent;
use crate::analysis::nlb;
use crate::analysis::nlb::Nlb;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/certificate",
    summary: "A load balancer's certificate is absent, expired or for other hosts",
    documentation: "\
A listener takes only an issued certificate from ACM in its own account and region, and none that was issued \
through ACME, whose key ACM does not hold. With one that has expired or \
does not cover the host, the listener is made and clients refuse it. A wildcard covers one label, so `*.example.com` \
covers neither `example.com` nor `a.b.example.com`. Certificates in IAM are not read.

Name a certificate that is issued in the cluster's region and covers the host.",
    patches: &[],
    on: &[On::Alb(of_alb), On::Nlb(of_nlb), On::Listeners(of_gateway)],
};

fn of_alb(alb: &Alb, context: &mut Context) {
    let Some(own) = usable(arns_of(alb), || alb::field("certificate-arn"), context) else { return };
    // The members of a group share their listeners, and one with no ARN has certificates discovered for it.
    let siblings = alb.siblings(context.view);
    let may_be_covered = siblings.iter().any(|each| arns_of(each).is_empty())
        || alb.creates_certificate()
        || alb.unseen_params().is_some();
    let Some(access) = access(CERTIFICATES, context) else { return };
    if may_be_covered {
        return;
    }
    let shared = siblings.iter().flat_map(arns_of).map(|arn| access.certificates.iter().find(|each| each.arn == arn));
    let Some(shared) = shared.collect::<Option<Vec<_>>>() else { return };
    let hosts = alb.ingress.spec.rules.iter().map(|rule| rule.host.as_str());
    let mut bare: Vec<&str> = hosts
        .filter(|host| {
            !host.is_empty() && !host.starts_with('*') && !own.iter().chain(&shared).any(|each| each.may_cover(host))
        })
        .collect();
    bare.dedup();
    if !bare.is_empty() {
        // A CDN in front may check the certificate against another name.
        context.report(
            Finding::suspect(
                alb::field("certificate-arn"),
                format!("will be refused by browsers: no certificate of its load balancer covers {}", list(&bare)),
            )
            .evidence(format!("its certificates are for {}", list(own.iter().flat_map(|each| &each.hosts))))
            .fix("add the ARN of a certificate that covers the host"),
        );
    }
}

fn arns_of<'a>(alb: &Alb<'a>) -> Vec<&'a str> {
    let of_class = alb.params.iter().flat_map(|params| &params.spec.certificate_arn).map(String::as_str);
    let of_class: Vec<&str> = of_class.collect();
    if of_class.is_empty() {
        alb.annotation("certificate-arn").into_iter().flat_map(comma_items).collect()
    } else {
        of_class
    }
}

fn of_nlb(nlb: &Nlb, context: &mut Context) {
    usable(nlb.annotation("ssl-cert").into_iter().flat_map(comma_items).collect(), || nlb::field("ssl-cert"), context);
}

fn of_gateway(parent: Parent, context: &mut Context) {
    let Some(aws) = AwsGateway::of(parent, context.view) else { return };
    let configured = parent.listeners().iter().filter_map(|listener| aws.listener_configuration(listener));
    let arns = configured.flat_map(|each| each.certificates.iter().chain([&each.default_certificate]));
    usable(
        arns.map(String::as_str).filter(|arn| !arn.is_empty()).collect(),
        || FieldPath::of("spec.listeners"),
        context,
    );
}

/// Reports each certificate that will not do, and gives them all if each is known to.
fn usable<'a>(
    mut arns: Vec<&str>,
    field: fn() -> FieldPath,
    context: &mut Context<'a>,
) -> Option<Vec<&'a AcmCertificate>> {
    arns.sort_unstable();
    arns.dedup();
    arns.first()?;
    let access = access(CERTIFICATES, context)?;
    let mut good = Vec::new();
    for text in &arns {
        let Some(arn) = Arn::parse(text).filter(|arn| arn.service == "acm" && !text.contains('$')) else { continue };
        let now = context.view.as_of();
        let why = match access.certificates.iter().find(|each| each.arn == *text) {
            None if arn.region != access.region => {
                format!("is in {}, and the cluster in {}", arn.region, access.region)
            }
            None if arn.account != access.account => {
                format!("belongs to account {}, and the cluster to {}", arn.account, access.account)
            }
            None => "does not exist in ACM".to_owned(),
            Some(found) if found.status == "EXPIRED" || found.not_after.is_some_and(|end| end < now) => {
                "has expired".to_owned()
            }
            Some(found) if found.status != "ISSUED" => format!("is {}, not ISSUED", found.status),
            Some(found) if found.is_from_acme => "was issued through ACME, so ACM lacks its private key".to_owned(),
            Some(found) => {
                good.push(found);
                continue;
            }
        };
        context.report(
            fault(field(), format!("will not serve TLS: {} {why}", arn.resource))
                .key(*text)
                .fix(format!("name a certificate that is issued in {}", access.region)),
        );
    }
    if good.len() == arns.len() { Some(good) } else { None }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::ingress::alb_cluster;
    use crate::rules::testing::*;

    const ARN: &str = "arn:aws:acm:eu-west-1:111122223333:certificate/a";

    fn issued(facts: &str) -> String {
        alb_cluster() + &account(&format!("certificates: [{{arn: '{ARN}', status: ISSUED, {facts}}}]"))
    }

    fn door(arn: &str, host: &str) -> String {
        let name = format!("door, annotations: {{alb.ingress.kubernetes.io/certificate-arn: '{arn}'}}");
        object(
            "networking.k8s.io/v1",
            "Ingress",
            &name,
            &format!("spec: {{ingressClassName: alb, rules: [{{host: {host}}}]}}"),
        )
    }

    #[test]
    fn a_certificate_must_be_there_current_and_for_the_host() {
        let wildcard = issued("hosts: ['*.example.com']");
        assert_quiet(RULE.id, &wildcard, &door(ARN, "shop.example.com"));
        assert_says(
            &caught(RULE.id, &wildcard, &door(ARN, "a.shop.example.com")),
            &["Suspect", "covers a.shop.example.com"],
        );
        assert_says(
            &caught(RULE.id, &wildcard, &door(&format!("{ARN}b"), "shop.example.com")),
            &["Warn", "does not exist"],
        );
        assert_says(
            &caught(RULE.id, &wildcard, &door(&ARN.edit("eu-west", "us-east"), "shop.example.com")),
            &["is in us-east-1"],
        );
        let mut later = cluster(&issued("notAfter: '2020-01-01T00:00:00Z'"));
        later.as_of = "2020-01-02T00:00:00Z".parse().unwrap();
        let judged = judge_with("", &later, &door(ARN, "x.org"));
        assert_says(&describe(judged.iter().find(|each| each.rule == RULE.id).unwrap()), &["has expired"]);
        assert_quiet(RULE.id, &issued(""), &door(ARN, "x.org"));
    }
}
