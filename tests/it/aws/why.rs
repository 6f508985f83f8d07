//! `why --eks-cluster`, from a URL or a workload to a cause that lies in the account.

use serde_json::{Value, json};

use super::proxy::{Proxy, refusal};
use super::{nat_gateway, web};
use crate::support::account::{Account, CLUSTER_TAG, element, pointed_at};
use crate::support::assert_says;
use crate::support::manifests::*;
use crate::support::process::{Run, foregate_command, run};
use crate::traffic::{alb_class, alb_controller, alb_ingress, node_port};
use crate::why::{assert_cause, broken_links, ready};

fn why(aws: &Account, url: &str, subject: &str, objects: &[Value]) -> Run {
    let file = aws.folder.path().join("cluster.yaml");
    std::fs::write(&file, stream(objects)).unwrap();
    run(
        pointed_at(&mut foregate_command(), url)
            .args(["why", subject, "--eks-cluster=demo", "--format=json", "--cluster"])
            .arg(file),
        "",
    )
}

/// Makes an NLB for the Service `web` with one target, and gives its address.
pub fn balancer(aws: &Account, instance: &str) -> String {
    let tags = format!(
        "Tags.member.1.Key=kubernetes.io/service-name&Tags.member.1.Value=default/web&Tags.member.2.Key={CLUSTER_TAG}&Tags.member.2.Value=owned"
    );
    let made = aws.elb(&format!(
        "CreateLoadBalancer&Name=front&Type=network&Scheme=internal&Subnets.member.1={}&{tags}",
        aws.subnets[0]
    ));
    let group = aws.elb(&format!("CreateTargetGroup&Name=k8s-default-web-1&Protocol=TCP&Port=31000&VpcId={}", aws.vpc));
    let (balancer, group) = (element(&made, "LoadBalancerArn"), element(&group, "TargetGroupArn"));
    aws.elb(&format!("CreateListener&LoadBalancerArn={balancer}&Protocol=TCP&Port=80&DefaultActions.member.1.Type=forward&DefaultActions.member.1.TargetGroupArn={group}"));
    aws.elb(&format!(
        "RegisterTargets&TargetGroupArn={group}&Targets.member.1.Id={instance}&Targets.member.1.Port=31000"
    ));
    element(&made, "DNSName")
}

#[test]
fn vanished_targets_end_at_the_second_tagged_security_group() {
    let aws = Account::start();
    let (of_eks, own) = (aws.security_group("eks-cluster-sg-demo-1"), aws.security_group("workers"));
    [&of_eks, &own].iter().for_each(|group| aws.tag(group, CLUSTER_TAG, "owned"));
    aws.subnets.iter().for_each(|subnet| aws.tag(subnet, "kubernetes.io/role/internal-elb", "1"));
    let cluster = [
        aws.node(&[&own, &of_eks]).0,
        alb_class(),
        ready(alb_controller()),
        ready(web()),
        node_port("web"),
        alb_ingress("door", "web", &[]),
    ];
    let ask = || why(&aws, &aws.url, "http://door.example.com/", &cluster);
    assert_cause(&ask(), "aws/security-group-tag", &[&format!("untag {own}")]);
    aws.ec2(&format!("DeleteTags&ResourceId.1={own}&Tag.1.Key={CLUSTER_TAG}"));
    ask().ok();
}

#[test]
fn unhealthy_targets_end_at_the_security_group_that_lost_its_rule() {
    let aws = Account::start();
    let group = aws.security_group("workers");
    let (node, _) = aws.node(&[&group]);
    let instance = node["spec"]["providerID"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
    let address = balancer(&aws, &instance);
    let annotations = json!({"service.beta.kubernetes.io/aws-load-balancer-type": "nlb", "service.beta.kubernetes.io/aws-load-balancer-internal": "true"});
    let front = with(
        service("web", json!([{"port": 80, "targetPort": 8080, "nodePort": 31000}])),
        json!({"metadata": {"annotations": annotations}, "spec": {"type": "LoadBalancer"}, "status": {"loadBalancer": {"ingress": [{"hostname": address}]}}}),
    );
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": {"name": "web-1", "labels": {"kubernetes.io/service-name": "web"}},
        "addressType": "IPv4", "ports": [{"port": 8080}], "endpoints": [{"addresses": ["10.0.1.9"], "conditions": {"ready": true}}],
    });
    let cluster = [node, ready(web()), front, slice];
    let ask = |url: &str| why(&aws, url, &format!("http://{address}/"), &cluster);

    // moto runs no health checks.
    let target = format!(
        "<Target><Id>{instance}</Id><Port>31000</Port></Target><HealthCheckPort>31000</HealthCheckPort>\
         <TargetHealth><State>unhealthy</State><Reason>Target.FailedHealthChecks</Reason></TargetHealth>"
    );
    let answer = format!(
        "<DescribeTargetHealthResponse><DescribeTargetHealthResult><TargetHealthDescriptions><member>{target}</member>\
         </TargetHealthDescriptions></DescribeTargetHealthResult></DescribeTargetHealthResponse>"
    );
    let failing =
        Proxy::start(&aws.url, move |call, _| call.contains("DescribeTargetHealth").then(|| (200, answer.clone())));
    let shut = ask(&failing.url);
    assert_cause(&shut, "aws/node-port-blocked", &[&group, "31000"]);
    assert_says(
        &broken_links(&shut.json()).join(", "),
        &["TargetGroup k8s-default-web-1", &format!("SecurityGroup {group}")],
    );
    assert_says(&shut.json()["chain"].to_string(), &["0 of 1 targets healthy", "Target.FailedHealthChecks"]);

    let rule = ["IpProtocol=tcp", "FromPort=31000", "ToPort=31000", "IpRanges.1.CidrIp=10.0.0.0/16"]
        .map(|part| format!("&IpPermissions.1.{part}"));
    aws.ec2(&format!("AuthorizeSecurityGroupIngress&GroupId={group}{}", rule.concat()));
    assert_cause(&ask(&failing.url), "status/target-health", &["1 of 1 targets failing"]);
    assert_says(&ask(&aws.url).ok().stdout, &["1 of 1 targets healthy", "lets front reach port 31000"]);
    let denying = Proxy::start(&aws.url, |call, _| {
        call.contains("DescribeTargetHealth").then(|| refusal(call, 403, "AccessDenied"))
    });
    assert_says(&ask(&denying.url).ok().stdout, &["whose health was not read", "DescribeTargetHealth was denied"]);
}

#[test]
fn a_pending_fargate_pod_ends_at_the_subnet_without_a_way_out() {
    let aws = Account::start();
    aws.fargate_profile("apps", "default");
    let ask = || why(&aws, &aws.url, "deploy/web", &[web()]);
    let stranded = ask();
    assert_cause(&stranded, "aws/fargate-egress", &["NAT gateway"]);
    assert!(broken_links(&stranded.json()).contains(&format!("Subnet {}", aws.subnets[0])), "{}", stranded.stdout);
    let nat = nat_gateway(&aws);
    aws.subnets.iter().for_each(|subnet| aws.route(subnet, &nat));
    assert_says(&ask().ok().stdout, &["has a way out"]);
}
