//! An AWS account in moto, with a VPC and the EKS cluster `demo`.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::eventually;
use crate::support::manifests::{node, stream, with};
use crate::support::process::{Daemon, Run, foregate_command, free_port, run};

pub const CLUSTER_TAG: &str = "kubernetes.io/cluster/demo";
const ROLE: &str = "arn:aws:iam::123456789012:role/any";

static SERVER: LazyLock<String> = LazyLock::new(|| {
    let installed = run(Command::new("python3").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/moto.py")), "");
    installed.ok().stdout.trim().to_owned()
});

pub struct Account {
    _moto: Daemon,
    pub url: String,
    pub vpc: String,
    /// Private, in the zones a and b, on the main route table.
    pub subnets: [String; 2],
    pub folder: tempfile::TempDir,
}

/// Leaves a program no way to any AWS but the one at `url`.
pub fn pointed_at<'a>(command: &'a mut Command, url: &str) -> &'a mut Command {
    for (name, _) in
        std::env::vars().filter(|(name, _)| name.starts_with("AWS_") || name.to_uppercase().ends_with("_PROXY"))
    {
        command.env_remove(name);
    }
    command.envs([
        ("AWS_ENDPOINT_URL", url),
        ("AWS_REGION", "eu-west-1"),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_CONFIG_FILE", "/nonexistent"),
        ("AWS_SHARED_CREDENTIALS_FILE", "/nonexistent"),
    ])
}

/// The status and the body of an answer. moto takes the service and the region from the credential's scope.
pub fn send(url: &str, service: &str, method: &str, body: &str) -> Option<(u16, String)> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let request = ureq::http::Request::builder()
        .method(method)
        .uri(url)
        .header(
            "authorization",
            format!("AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/{service}/aws4_request, Signature=0"),
        )
        .header(
            "content-type",
            match service {
                "eks" => "application/json",
                "acm" => "application/x-amz-json-1.1",
                _ => "application/x-www-form-urlencoded",
            },
        );
    // ACM is told its operation in a header, which follows from the body.
    let operation = if body.contains("DomainName") { "RequestCertificate" } else { "ListCertificates" };
    let request = if service == "acm" {
        request.header("x-amz-target", format!("CertificateManager.{operation}"))
    } else {
        request
    };
    let mut answer =
        if method == "POST" { agent.run(request.body(body).unwrap()) } else { agent.run(request.body(()).unwrap()) }
            .ok()?;
    Some((answer.status().as_u16(), answer.body_mut().read_to_string().unwrap()))
}

#[track_caller]
pub fn element(xml: &str, name: &str) -> String {
    let (_, rest) = xml.split_once(&format!("<{name}>")).unwrap_or_else(|| panic!("no {name} in {xml}"));
    rest.split('<').next().unwrap().to_owned()
}

impl Account {
    pub fn start() -> Self {
        let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
        let url = format!("http://127.0.0.1:{port}");
        let mut server = Command::new(&*SERVER);
        pointed_at(&mut server, &url)
            .args(["-H", "127.0.0.1", "-p", &port.to_string()])
            .env("MOTO_EC2_LOAD_DEFAULT_AMIS", "false")
            .env("MOTO_ACM_VALIDATION_WAIT", "0");
        let mut moto = Daemon::start(&mut server, &folder.path().join("moto.log"));
        eventually("moto answers", || {
            moto.assert_running();
            send(&format!("{url}/clusters"), "eks", "GET", "")
        });
        let mut account = Self { _moto: moto, url, vpc: String::new(), subnets: Default::default(), folder };
        account.vpc = element(&account.ec2("CreateVpc&CidrBlock=10.0.0.0/16"), "vpcId");
        account.ec2(&format!("ModifyVpcAttribute&VpcId={}&EnableDnsHostnames.Value=true", account.vpc));
        account.subnets = [account.subnet(1, "a"), account.subnet(2, "b")];
        let network = json!({"subnetIds": account.subnets, "endpointPrivateAccess": true});
        account.eks("", json!({"name": "demo", "roleArn": ROLE, "resourcesVpcConfig": network}));
        account
    }

    #[track_caller]
    pub fn call(&self, service: &str, path: &str, body: &str) -> String {
        let (status, answer) = send(&format!("{}{path}", self.url), service, "POST", body).unwrap();
        assert_eq!(status, 200, "{body}: {answer}");
        answer
    }

    #[track_caller]
    pub fn ec2(&self, action: &str) -> String {
        self.call("ec2", "/", &format!("Version=2016-11-15&Action={action}"))
    }

    #[track_caller]
    pub fn elb(&self, action: &str) -> String {
        self.call("elasticloadbalancing", "/", &format!("Version=2015-12-01&Action={action}"))
    }

    #[track_caller]
    pub fn eks(&self, below_clusters: &str, body: Value) {
        self.call("eks", &format!("/clusters{below_clusters}"), &body.to_string());
    }

    pub fn subnet(&self, block: u8, zone: &str) -> String {
        let created = self.ec2(&format!(
            "CreateSubnet&VpcId={}&CidrBlock=10.0.{block}.0/24&AvailabilityZone=eu-west-1{zone}",
            self.vpc
        ));
        element(&created, "subnetId")
    }

    /// Gives a subnet a table of its own, with a default route to `TargetId=ID`.
    pub fn route(&self, subnet: &str, target: &str) {
        let table = element(&self.ec2(&format!("CreateRouteTable&VpcId={}", self.vpc)), "routeTableId");
        self.ec2(&format!("CreateRoute&RouteTableId={table}&DestinationCidrBlock=0.0.0.0/0&{target}"));
        self.ec2(&format!("AssociateRouteTable&RouteTableId={table}&SubnetId={subnet}"));
    }

    pub fn tag(&self, resource: &str, key: &str, value: &str) {
        self.ec2(&format!("CreateTags&ResourceId.1={resource}&Tag.1.Key={key}&Tag.1.Value={value}"));
    }

    pub fn security_group(&self, name: &str) -> String {
        element(
            &self.ec2(&format!("CreateSecurityGroup&VpcId={}&GroupName={name}&GroupDescription={name}", self.vpc)),
            "groupId",
        )
    }

    /// Starts an instance in zone a, and gives its Node and its interface.
    pub fn node(&self, groups: &[&str]) -> (Value, String) {
        let groups: String =
            groups.iter().zip(1..).map(|(id, number)| format!("&SecurityGroupId.{number}={id}")).collect();
        let started =
            self.ec2(&format!("RunInstances&ImageId=ami-1&MinCount=1&MaxCount=1&SubnetId={}{groups}", self.subnets[0]));
        let provider = format!("aws:///eu-west-1a/{}", element(&started, "instanceId"));
        (
            with(node("a", json!({}), json!([])), json!({"spec": {"providerID": provider}})),
            element(&started, "networkInterfaceId"),
        )
    }

    pub fn fargate_profile(&self, name: &str, namespace: &str) {
        let profile = json!({"fargateProfileName": name, "podExecutionRoleArn": ROLE, "subnets": self.subnets, "selectors": [{"namespace": namespace}]});
        self.eks("/demo/fargate-profiles", profile);
    }

    pub fn node_group(&self, settings: Value) {
        self.eks("/demo/node-groups", with(json!({"nodeRole": ROLE, "subnets": self.subnets}), settings));
    }

    /// Audits a cluster of these objects, reading AWS at `url`.
    pub fn audit_through(&self, url: &str, objects: &[Value]) -> Run {
        let file = self.folder.path().join("cluster.yaml");
        std::fs::write(&file, stream(objects)).unwrap();
        run(
            pointed_at(&mut foregate_command(), url)
                .args(["audit", "--eks-cluster=demo", "--format=json", "--cluster"])
                .arg(file),
            "",
        )
    }

    /// The audit's findings, having checked that all of AWS could be read.
    #[track_caller]
    pub fn findings(&self, objects: &[Value]) -> Vec<Value> {
        let audit = self.audit_through(&self.url, objects);
        assert_eq!(audit.stderr, "");
        audit.json()["findings"].as_array().unwrap().clone()
    }
}
