//! The VPC behind an EKS cluster, as far as it decides whether traffic and images arrive.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::values::port::Protocol;
use crate::{Labels, Meta};

// Each fact goes by the IAM action that reads it.
pub const SUBNETS: &str = "ec2:DescribeSubnets";
pub const ROUTE_TABLES: &str = "ec2:DescribeRouteTables";
pub const NAT_GATEWAYS: &str = "ec2:DescribeNatGateways";
pub const ENDPOINTS: &str = "ec2:DescribeVpcEndpoints";
pub const VPC_ATTRIBUTES: &str = "ec2:DescribeVpcAttribute";
pub const SECURITY_GROUPS: &str = "ec2:DescribeSecurityGroups";
pub const INTERFACES: &str = "ec2:DescribeNetworkInterfaces";
pub const LOAD_BALANCERS: &str = "elasticloadbalancing:DescribeLoadBalancers";
pub const TARGET_HEALTH: &str = "elasticloadbalancing:DescribeTargetHealth";

/// Named after the EKS cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AwsNetwork {
    pub metadata: Meta,
    pub vpc: String,
    /// The group that EKS made for the cluster, and tags again at every update.
    pub cluster_security_group: String,
    pub is_ipv6: bool,
    /// Another account owns the VPC, so its gateways and endpoints cannot be listed.
    pub is_shared: bool,
    /// Whether the API server can be reached only over the internet.
    pub lacks_private_endpoint: bool,
    /// Of `enableDnsSupport` and `enableDnsHostnames`, those that are off.
    pub dns_attributes_off: Vec<String>,
    pub subnets: Vec<Subnet>,
    pub route_tables: Vec<RouteTable>,
    pub nat_gateways: Vec<NatGateway>,
    pub endpoints: Vec<Endpoint>,
    pub security_groups: Vec<SecurityGroup>,
    pub interfaces: Vec<Interfaces>,
    pub load_balancers: Vec<LoadBalancer>,
    /// Why each fact that is unknown could not be read.
    pub unread: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Subnet {
    pub id: String,
    pub zone: String,
    pub cidr: String,
    pub free_addresses: i64,
    pub is_on_outpost: bool,
    /// Only `Name` and the `kubernetes.io` tags.
    pub tags: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RouteTable {
    pub id: String,
    pub is_main: bool,
    pub subnets: Vec<String>,
    pub routes: Vec<Route>,
}

/// A route that leaves the VPC.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Route {
    /// A CIDR block or a prefix list. A snapshot may have left the latter empty.
    pub destination: String,
    /// The id of a gateway, an interface or the like.
    pub target: String,
    pub is_blackhole: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NatGateway {
    pub id: String,
    /// Empty for a regional gateway.
    pub subnet: String,
    pub state: String,
    pub is_private: bool,
}

/// A VPC endpoint that is available, or about to be.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Endpoint {
    /// Such as `com.amazonaws.eu-west-1.ecr.api`.
    pub service: String,
    /// A gateway endpoint serves only these tables, and an interface endpoint the whole VPC.
    pub route_tables: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SecurityGroup {
    pub id: String,
    pub name: String,
    pub tags: Labels,
    pub inbound: Vec<Permission>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Permission {
    /// `tcp`, `udp`, a protocol's number, or `-1` for all.
    pub protocol: String,
    pub from_port: i32,
    pub to_port: i32,
    /// CIDR blocks, security groups and prefix lists.
    pub sources: Vec<String>,
}

/// The interfaces in one zone that have the same security groups. There are few such sets, however many nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interfaces {
    pub security_groups: Vec<String>,
    pub zone: String,
    pub members: Vec<Interface>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Interface {
    pub id: String,
    /// Empty for the interface of a Fargate pod, or of a pod with security groups of its own.
    pub instance: String,
    pub is_primary: bool,
    /// Addresses and delegated prefixes as CIDR blocks, kept only where there are several security groups.
    pub addresses: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LoadBalancer {
    pub name: String,
    pub dns_name: String,
    /// What it was made for, by its tags: `KIND namespace/name` or `Ingress group`.
    pub owner: String,
    pub is_public: bool,
    pub zones: Vec<String>,
    pub subnets: Vec<String>,
    pub security_groups: Vec<String>,
    /// The ports of its target groups.
    pub target_ports: Vec<i32>,
    pub target_groups: Vec<TargetGroup>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetGroup {
    pub arn: String,
    pub name: String,
    /// `None` unless their health was read.
    pub health: Option<TargetHealth>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TargetHealth {
    pub targets: Vec<Target>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Target {
    /// An instance or an IP address.
    pub id: String,
    pub port: i32,
    pub health_check_port: i32,
    pub state: String,
    /// Such as `Target.Timeout`.
    pub reason: String,
    pub description: String,
}

impl AwsNetwork {
    pub fn subnet(&self, id: &str) -> Option<&Subnet> {
        self.subnets.iter().find(|subnet| subnet.id == id)
    }

    /// Annotations give a subnet by its id or by its Name tag.
    pub fn subnet_called(&self, name: &str) -> Option<&Subnet> {
        self.subnet(name).or_else(|| self.subnets.iter().find(|subnet| subnet.tags.value("Name") == Some(name)))
    }

    /// The load balancer with this DNS name, or else the one that was made for `owner`.
    pub fn load_balancer(&self, hostname: Option<&str>, owner: &str) -> Option<&LoadBalancer> {
        let all = || self.load_balancers.iter();
        let by_name = hostname.and_then(|hostname| all().find(|each| each.dns_name.eq_ignore_ascii_case(hostname)));
        by_name.or_else(|| all().find(|each| each.owner == owner))
    }

    pub fn security_group(&self, id: &str) -> Option<&SecurityGroup> {
        self.security_groups.iter().find(|group| group.id == id)
    }

    /// The table that a subnet is associated with, or else the main one.
    pub fn route_table(&self, subnet: &str) -> Option<&RouteTable> {
        let own = self.route_tables.iter().find(|table| table.subnets.iter().any(|each| each == subnet));
        own.or_else(|| self.route_tables.iter().find(|table| table.is_main))
    }

    /// As `route_table`, but without falling back on the main table where the subnet's own may be out of sight.
    pub fn sure_route_table(&self, subnet: &str) -> Option<&RouteTable> {
        let is_in_sight = !self.is_shared && (self.subnets.is_empty() || self.subnet(subnet).is_some());
        self.route_table(subnet).filter(|table| is_in_sight || table.subnets.iter().any(|each| each == subnet))
    }

    pub fn is_public(&self, subnet: &str) -> bool {
        self.route_table(subnet).is_some_and(|table| table.routes.iter().any(|route| route.target.starts_with("igw-")))
    }
}

impl Target {
    /// A target whose health is not checked gets traffic too.
    pub fn is_healthy(&self) -> bool {
        matches!(self.state.as_str(), "healthy" | "unavailable")
    }

    /// "10.0.1.7:8080 is unhealthy (Target.Timeout: Request timed out)".
    pub fn describe(&self) -> String {
        let why =
            if self.reason.is_empty() { String::new() } else { format!(" ({}: {})", self.reason, self.description) };
        format!("{}:{} is {}{why}", self.id, self.port, self.state)
    }
}

impl RouteTable {
    pub fn default_route(&self) -> Option<&Route> {
        self.routes.iter().find(|route| route.destination == "0.0.0.0/0")
    }

    /// The working routes that may carry traffic for some part of the internet.
    pub fn outward_routes(&self) -> impl Iterator<Item = &Route> {
        let may_be_public = |route: &Route| Cidr::parse(&route.destination).is_none_or(Cidr::has_public_ipv4);
        self.routes
            .iter()
            .filter(move |route| !route.is_blackhole && !route.is_gateway_endpoint() && may_be_public(route))
    }
}

impl Route {
    /// S3's and DynamoDB's endpoints are reached by a prefix list, and a firewall's by a CIDR block.
    pub fn is_gateway_endpoint(&self) -> bool {
        self.target.starts_with("vpce-") && Cidr::parse(&self.destination).is_none()
    }
}

impl Permission {
    pub fn covers(&self, port: i32, protocol: Protocol) -> bool {
        let named = match protocol {
            Protocol::Tcp => ["tcp", "6"],
            Protocol::Udp => ["udp", "17"],
            Protocol::Sctp => ["sctp", "132"],
        };
        self.protocol == "-1"
            || named.contains(&self.protocol.as_str()) && (self.from_port..=self.to_port).contains(&port)
    }
}

/// A block of addresses in CIDR notation.
#[derive(Clone, Copy)]
pub struct Cidr(IpNet);

impl Cidr {
    pub fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }

    pub fn single(address: Ipv4Addr) -> Self {
        Self(IpAddr::from(address).into())
    }

    pub fn address(self) -> IpAddr {
        self.0.addr()
    }

    fn has_public_ipv4(self) -> bool {
        let private = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10"];
        self.address().is_ipv4() && !private.into_iter().filter_map(Self::parse).any(|block| block.0.contains(&self.0))
    }

    /// Whether two IPv4 blocks share an address.
    pub fn overlaps(self, other: Self) -> bool {
        self.address().is_ipv4() && (self.0.contains(&other.0) || other.0.contains(&self.0))
    }
}
