//! The cluster's VPC, from EC2.

use std::collections::BTreeMap;

use foregate_model::kinds::aws;
use foregate_model::kinds::aws::*;
use foregate_model::{Labels, Meta};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::balancers;
use super::client::{Client, Read, Refusal};
use super::eks::{Compute, Described};
use super::query::{Page, Set, Tag, answers};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listing<T> {
    #[serde(default = "Set::default", alias = "subnetSet", alias = "routeTableSet", alias = "natGatewaySet")]
    #[serde(alias = "vpcEndpointSet", alias = "securityGroupInfo", alias = "networkInterfaceSet")]
    entries: Set<T>,
    #[serde(default)]
    next_token: String,
}

impl<T: DeserializeOwned> Page for Listing<T> {
    type Entry = T;
    const TOKEN: &str = "NextToken";

    fn split(self) -> (Vec<T>, String) {
        (self.entries.item, self.next_token)
    }
}

answers! {
    "camelCase";
    struct ReadSubnet {
        subnet_id: String,
        vpc_id: String,
        owner_id: String,
        outpost_arn: String,
        availability_zone: String,
        cidr_block: String,
        available_ip_address_count: String,
        tag_set: Set<Tag>,
    }
    struct ReadTable {
        route_table_id: String,
        owner_id: String,
        association_set: Set<Association>,
        route_set: Set<ReadRoute>,
    }
    struct Association {
        main: String,
        subnet_id: String,
    }
    struct ReadRoute {
        destination_cidr_block: String,
        destination_ipv6_cidr_block: String,
        destination_prefix_list_id: String,
        gateway_id: String,
        local_gateway_id: String,
        carrier_gateway_id: String,
        egress_only_internet_gateway_id: String,
        nat_gateway_id: String,
        transit_gateway_id: String,
        vpc_peering_connection_id: String,
        vpc_endpoint_id: String,
        network_interface_id: String,
        core_network_arn: String,
        state: String,
    }
    struct ReadNat {
        nat_gateway_id: String,
        subnet_id: String,
        state: String,
        connectivity_type: String,
    }
    struct ReadEndpoint {
        service_name: String,
        vpc_endpoint_type: String,
        state: String,
        route_table_id_set: Set<String>,
    }
    struct ReadGroup {
        group_id: String,
        group_name: String,
        tag_set: Set<Tag>,
        ip_permissions: Set<ReadPermission>,
    }
    struct ReadPermission {
        ip_protocol: String,
        from_port: String,
        to_port: String,
        groups: Set<Id>,
        ip_ranges: Set<Id>,
        ipv6_ranges: Set<Id>,
        prefix_list_ids: Set<Id>,
    }
    struct Id {
        #[serde(alias = "groupId", alias = "cidrIp", alias = "cidrIpv6", alias = "prefixListId")]
        #[serde(alias = "privateIpAddress", alias = "ipv4Prefix")]
        id: String,
    }
    struct ReadInterface {
        network_interface_id: String,
        availability_zone: String,
        interface_type: String,
        group_set: Set<Id>,
        attachment: Attachment,
        private_ip_address: String,
        private_ip_addresses_set: Set<Id>,
        ipv4_prefix_set: Set<Id>,
    }
    struct Attachment {
        instance_id: String,
        device_index: String,
    }
    struct Attribute {
        #[serde(alias = "enableDnsSupport", alias = "enableDnsHostnames")]
        switch: Switch,
    }
    struct Switch {
        value: String,
    }
}

const FACTS: [&str; 8] =
    [SUBNETS, ROUTE_TABLES, NAT_GATEWAYS, ENDPOINTS, VPC_ATTRIBUTES, SECURITY_GROUPS, INTERFACES, LOAD_BALANCERS];

/// Each fact that cannot be read is recorded as unknown, and the rest are still used.
pub async fn read(name: &str, compute: &Compute, client: &Client) -> AwsNetwork {
    let unknown = Described::default();
    let cluster = compute.cluster.as_ref().unwrap_or(&unknown);
    let outline = AwsNetwork {
        metadata: Meta { name: name.to_owned(), ..Meta::default() },
        cluster_security_group: cluster.security_group.clone(),
        is_ipv6: cluster.is_ipv6,
        lacks_private_endpoint: cluster.lacks_private_endpoint,
        ..AwsNetwork::default()
    };
    let vpc = match find_vpc(compute, cluster, client).await {
        Ok(vpc) => vpc,
        Err(why) => {
            return AwsNetwork { unread: FACTS.into_iter().map(|fact| (fact, why.clone())).collect(), ..outline };
        }
    };
    let (subnets, tables, nats, endpoints, dns, groups, attached, balancers) = tokio::join!(
        in_vpc::<ReadSubnet>(SUBNETS, "1000", &vpc, client),
        in_vpc::<ReadTable>(ROUTE_TABLES, "100", &vpc, client),
        in_vpc::<ReadNat>(NAT_GATEWAYS, "1000", &vpc, client),
        in_vpc::<ReadEndpoint>(ENDPOINTS, "1000", &vpc, client),
        dns_attributes_off(&vpc, client),
        in_vpc::<ReadGroup>(SECURITY_GROUPS, "1000", &vpc, client),
        in_vpc::<ReadInterface>(INTERFACES, "500", &vpc, client),
        balancers::read(name, &vpc, client),
    );
    let owners = subnets.iter().flatten().map(|each| &each.owner_id);
    let mut owners = owners.chain(tables.iter().flatten().map(|each| &each.owner_id));
    let is_shared = !cluster.account.is_empty() && owners.any(|owner| !owner.is_empty() && *owner != cluster.account);
    let mut unread = Labels::default();
    AwsNetwork {
        is_shared,
        subnets: known(SUBNETS, subnets, &mut unread).map(subnet).collect(),
        route_tables: known(ROUTE_TABLES, tables, &mut unread).map(route_table).collect(),
        nat_gateways: known(NAT_GATEWAYS, nats, &mut unread).map(nat_gateway).collect(),
        endpoints: known(ENDPOINTS, endpoints, &mut unread).filter_map(endpoint).collect(),
        dns_attributes_off: known(VPC_ATTRIBUTES, dns, &mut unread).collect(),
        security_groups: known(SECURITY_GROUPS, groups, &mut unread).map(security_group).collect(),
        interfaces: interfaces(known(INTERFACES, attached, &mut unread)),
        load_balancers: known(LOAD_BALANCERS, balancers, &mut unread).collect(),
        vpc,
        unread,
        ..outline
    }
}

fn known<T>(fact: &str, read: Read<Vec<T>>, unread: &mut Labels) -> std::vec::IntoIter<T> {
    read.map_err(|why| unread.insert(fact, why)).unwrap_or_default().into_iter()
}

/// Where the cluster does not name its VPC, one of its own or its profiles' subnets does.
async fn find_vpc(compute: &Compute, cluster: &Described, client: &Client) -> Read<String> {
    if !cluster.vpc.is_empty() {
        return Ok(cluster.vpc.clone());
    }
    let unnamed = || {
        compute
            .cluster
            .as_ref()
            .err()
            .cloned()
            .unwrap_or_else(|| Refusal::because("it names no VPC").explain("eks:DescribeCluster"))
    };
    for subnet in cluster.subnets.iter().chain(compute.profiles.iter().flatten().flat_map(|profile| &profile.subnets)) {
        // EC2 refuses the id of a deleted subnet, but a filter merely finds nothing.
        let filter = [("Filter.1.Name", "subnet-id"), ("Filter.1.Value.1", subnet)];
        if let Some(found) = client.list::<Listing<ReadSubnet>>(SUBNETS, &filter).await?.pop() {
            return Ok(found.vpc_id);
        }
    }
    Err(unnamed())
}

async fn in_vpc<T: DeserializeOwned>(action: &str, page_size: &str, vpc: &str, client: &Client) -> Read<Vec<T>> {
    client
        .list::<Listing<T>>(
            action,
            &[("Filter.1.Name", "vpc-id"), ("Filter.1.Value.1", vpc), ("MaxResults", page_size)],
        )
        .await
}

async fn dns_attributes_off(vpc: &str, client: &Client) -> Read<Vec<String>> {
    let mut off = Vec::new();
    for name in ["enableDnsSupport", "enableDnsHostnames"] {
        let answer: Attribute = client.query(VPC_ATTRIBUTES, &[("VpcId", vpc), ("Attribute", name)]).await?;
        if answer.switch.value.eq_ignore_ascii_case("false") {
            off.push(name.to_owned());
        }
    }
    Ok(off)
}

fn ids(set: Set<Id>) -> impl Iterator<Item = String> {
    set.item.into_iter().map(|each| each.id).filter(|id| !id.is_empty())
}

fn subnet(read: ReadSubnet) -> Subnet {
    let mut tags = read.tag_set.labels();
    tags.retain(|key, _| key == "Name" || key.starts_with("kubernetes.io/"));
    let free_addresses = read.available_ip_address_count.parse().unwrap_or(i64::MAX);
    Subnet {
        id: read.subnet_id,
        zone: read.availability_zone,
        cidr: read.cidr_block,
        free_addresses,
        is_on_outpost: !read.outpost_arn.is_empty(),
        tags,
    }
}

fn route_table(read: ReadTable) -> RouteTable {
    let first = |choices: Vec<String>| choices.into_iter().find(|each| !each.is_empty()).unwrap_or_default();
    let route = |each: ReadRoute| aws::Route {
        is_blackhole: each.state == "blackhole",
        destination: first(vec![
            each.destination_cidr_block,
            each.destination_ipv6_cidr_block,
            each.destination_prefix_list_id,
        ]),
        target: first(vec![
            each.nat_gateway_id,
            each.gateway_id,
            each.transit_gateway_id,
            each.vpc_peering_connection_id,
            each.vpc_endpoint_id,
            each.network_interface_id,
            each.core_network_arn,
            each.local_gateway_id,
            each.carrier_gateway_id,
            each.egress_only_internet_gateway_id,
        ]),
    };
    let associations = read.association_set.item;
    RouteTable {
        id: read.route_table_id,
        is_main: associations.iter().any(|each| each.main.eq_ignore_ascii_case("true")),
        subnets: associations.into_iter().map(|each| each.subnet_id).filter(|id| !id.is_empty()).collect(),
        routes: read.route_set.item.into_iter().map(route).filter(|route| route.target != "local").collect(),
    }
}

fn nat_gateway(read: ReadNat) -> NatGateway {
    NatGateway {
        id: read.nat_gateway_id,
        subnet: read.subnet_id,
        state: read.state,
        is_private: read.connectivity_type == "private",
    }
}

fn endpoint(read: ReadEndpoint) -> Option<Endpoint> {
    let route_tables =
        if read.vpc_endpoint_type.eq_ignore_ascii_case("gateway") { Some(read.route_table_id_set.item) } else { None };
    let is_usable = ["available", "pending", "partial"].iter().any(|state| read.state.eq_ignore_ascii_case(state));
    if !is_usable {
        return None;
    }
    Some(Endpoint { service: read.service_name, route_tables })
}

fn security_group(read: ReadGroup) -> SecurityGroup {
    let permission = |each: ReadPermission| Permission {
        protocol: each.ip_protocol,
        from_port: each.from_port.parse().unwrap_or(0),
        to_port: each.to_port.parse().unwrap_or(65535),
        sources: [each.groups, each.ip_ranges, each.ipv6_ranges, each.prefix_list_ids]
            .into_iter()
            .flat_map(ids)
            .collect(),
    };
    SecurityGroup {
        id: read.group_id,
        name: read.group_name,
        tags: read.tag_set.labels(),
        inbound: read.ip_permissions.item.into_iter().map(permission).collect(),
    }
}

/// Only an instance's interfaces, and those with several groups, can matter to a target.
fn interfaces(read: impl Iterator<Item = ReadInterface>) -> Vec<Interfaces> {
    let mut sets: BTreeMap<(Vec<String>, String), Vec<Interface>> = BTreeMap::new();
    for each in read.filter(|each| each.interface_type != "trunk") {
        let mut groups: Vec<String> = ids(each.group_set).collect();
        groups.sort();
        groups.dedup();
        if groups.len() < 2 && each.attachment.instance_id.is_empty() {
            continue;
        }
        let singles =
            ids(each.private_ip_addresses_set).chain([each.private_ip_address]).map(|address| format!("{address}/32"));
        let mut addresses: Vec<String> =
            singles.chain(ids(each.ipv4_prefix_set)).filter(|_| groups.len() > 1).collect();
        addresses.sort();
        addresses.dedup();
        let is_primary = each.attachment.device_index == "0";
        let interface =
            Interface { id: each.network_interface_id, instance: each.attachment.instance_id, is_primary, addresses };
        sets.entry((groups, each.availability_zone)).or_default().push(interface);
    }
    sets.into_iter().map(|((security_groups, zone), members)| Interfaces { security_groups, zone, members }).collect()
}
