//! Services of type LoadBalancer, for tests.

use foregate_testing::EditText;

use super::ingress::{annotations, load_balancer_controller};
use super::{deployment, node, service};
use crate::analysis::nlb::PREFIX;

/// A Service as the validating webhook sees it. `written` is `NAME: VALUE` lines, and `spec` adds to its spec.
pub fn classless(written: &str, spec: &str) -> String {
    let meta = format!("web, creationTimestamp: '1970-01-01T00:00:00Z', annotations: {}", annotations(PREFIX, written));
    let ports = if spec.contains("ports:") { "" } else { "ports: [{name: http, port: 80, targetPort: 8080}]," };
    service(&meta, &format!("type: LoadBalancer, selector: {{app: web}}, {ports} {spec}"))
}

/// One that has the controller's class.
pub fn nlb(written: &str, spec: &str) -> String {
    classless(written, &format!("loadBalancerClass: service.k8s.aws/nlb, {spec}"))
}

/// One EC2 node and the pods of `web`, without the controller.
pub fn legacy_cluster() -> String {
    node("a", "", "providerID: 'aws:///eu-west-1a/i-a'") + &deployment("web", "ports: [{containerPort: 8080}]", "")
}

pub fn nlb_cluster() -> String {
    nlb_cluster_at("2.14.1", "")
}

pub fn nlb_cluster_at(version: &str, args: &str) -> String {
    legacy_cluster() + &load_balancer_controller(version, args)
}

/// A Service as it is once it has a load balancer at this address.
pub fn served_at(hostname: &str, service: &str) -> String {
    service
        .edit_first("spec: {", &format!("status: {{loadBalancer: {{ingress: [{{hostname: {hostname}}}]}}}}, spec: {{"))
}
