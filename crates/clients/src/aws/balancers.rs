//! The ALBs and NLBs of a VPC, with what each was made for.

use foregate_model::Labels;
use foregate_model::kinds::aws::{LOAD_BALANCERS, LoadBalancer, TargetGroup};
use futures::{StreamExt, TryStreamExt};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::CONCURRENT_CALLS;
use super::client::{Client, Read, Refusal};
use super::query::{Page, Set, Tag, answers};

/// ELB describes the tags of this many resources in one call.
const TAGGED_AT_ONCE: usize = 20;
const TAGS: &str = "elasticloadbalancing:DescribeTags";
const NOT_FOUND: &str = "LoadBalancerNotFound";
const PAGE_SIZE: (&str, &str) = ("PageSize", "400");

#[derive(Deserialize)]
struct Listing<T> {
    #[serde(alias = "DescribeLoadBalancersResult", alias = "DescribeTargetGroupsResult", alias = "DescribeTagsResult")]
    result: Entries<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Entries<T> {
    #[serde(default = "Set::default", alias = "LoadBalancers", alias = "TargetGroups", alias = "TagDescriptions")]
    entries: Set<T>,
    #[serde(default)]
    next_marker: String,
}

impl<T: DeserializeOwned> Page for Listing<T> {
    type Entry = T;
    const TOKEN: &str = "Marker";

    fn split(self) -> (Vec<T>, String) {
        (self.result.entries.item, self.result.next_marker)
    }
}

answers! {
    "PascalCase";
    struct ReadBalancer {
        load_balancer_arn: String,
        load_balancer_name: String,
        #[serde(rename = "DNSName")]
        dns_name: String,
        vpc_id: String,
        scheme: String,
        availability_zones: Set<Zone>,
        security_groups: Set<String>,
    }
    struct Zone {
        zone_name: String,
        subnet_id: String,
    }
    struct ReadGroup {
 target_group_arn: String,
 target_group_name: String,
        port: String,
        load_balancer_arns: Set<String>,
    }
    struct Tagged {
        resource_arn: String,
        tags: Set<Tag>,
    }
}

pub async fn read(cluster: &str, vpc: &str, client: &Client) -> Read<Vec<LoadBalancer>> {
    let mut all = client.list::<Listing<ReadBalancer>>(LOAD_BALANCERS, &[PAGE_SIZE]).await?;
    all.retain(|each| each.vpc_id == vpc);
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let groups = client.list::<Listing<ReadGroup>>("elasticloadbalancing:DescribeTargetGroups", &[PAGE_SIZE]).await?;
    let calls: Vec<_> = all.chunks(TAGGED_AT_ONCE).map(|some| tags_of(some, client)).collect();
    let answers: Vec<Tags> = futures::stream::iter(calls).buffered(CONCURRENT_CALLS).try_collect().await?;
    all.retain(|each| !answers.iter().any(|tags| tags.deleted.contains(&each.load_balancer_arn)));
    let tagged = answers.into_iter().flat_map(|tags| tags.found);
    let owners: Labels =
        tagged.filter_map(|each| Some((each.resource_arn, owner(cluster, &each.tags.labels())?))).collect();
    let balancer = |read: ReadBalancer| {
        let own = groups.iter().filter(|group| group.load_balancer_arns.item.contains(&read.load_balancer_arn));
        let (zones, subnets) =
            read.availability_zones.item.into_iter().map(|zone| (zone.zone_name, zone.subnet_id)).unzip();
        LoadBalancer {
            owner: owners.get(&read.load_balancer_arn).cloned().unwrap_or_default(),
            target_ports: own.clone().filter_map(|group| group.port.parse().ok()).collect(),
            target_groups: own
                .map(|group| TargetGroup {
                    arn: group.target_group_arn.clone(),
                    name: group.target_group_name.clone(),
                    health: None,
                })
                .collect(),
            name: read.load_balancer_name,
            dns_name: read.dns_name,
            is_public: read.scheme == "internet-facing",
            security_groups: read.security_groups.item,
            zones,
            subnets,
        }
    };
    Ok(all.into_iter().map(balancer).collect())
}

#[derive(Default)]
struct Tags {
    found: Vec<Tagged>,
    /// The ARNs of the balancers that were deleted after they were listed.
    deleted: Vec<String>,
}

/// One deleted balancer fails the whole call, and the refusal need not say which. So each is then asked for alone.
async fn tags_of(balancers: &[ReadBalancer], client: &Client) -> Read<Tags> {
    match describe_tags(balancers, client).await {
        Ok(found) => return Ok(Tags { found, deleted: Vec::new() }),
        Err(refusal) if refusal.code == NOT_FOUND => {}
        Err(refusal) => return Err(refusal.explain(TAGS)),
    }
    let mut tags = Tags::default();
    for balancer in balancers {
        match describe_tags(std::slice::from_ref(balancer), client).await {
            Ok(found) => tags.found.extend(found),
            Err(refusal) if refusal.code == NOT_FOUND => tags.deleted.push(balancer.load_balancer_arn.clone()),
            Err(refusal) => return Err(refusal.explain(TAGS)),
        }
    }
    Ok(tags)
}

async fn describe_tags(balancers: &[ReadBalancer], client: &Client) -> Result<Vec<Tagged>, Refusal> {
    let names: Vec<String> = (1..=balancers.len()).map(|number| format!("ResourceArns.member.{number}")).collect();
    let parameters: Vec<(&str, &str)> =
        names.iter().zip(balancers).map(|(name, each)| (name.as_str(), each.load_balancer_arn.as_str())).collect();
    Ok(client.try_query::<Listing<Tagged>>(TAGS, &parameters).await?.result.entries.item)
}

/// Several clusters can share a VPC, and have Services of the same name.
fn owner(cluster: &str, tags: &Labels) -> Option<String> {
    const MARKS: [(&str, &str); 7] = [
        ("kubernetes.io/service-name", "Service"),
        ("service.k8s.aws/stack", "Service"),
        ("service.eks.amazonaws.com/stack", "Service"),
        ("ingress.k8s.aws/stack", "Ingress"),
        ("ingress.eks.amazonaws.com/stack", "Ingress"),
        ("gateway.k8s.aws.alb/stack", "Gateway"),
        ("gateway.k8s.aws.nlb/stack", "Gateway"),
    ];
    let is_ours = tags.has(&format!("kubernetes.io/cluster/{cluster}"))
        || ["elbv2.k8s.aws/cluster", "eks:eks-cluster-name"].iter().any(|key| tags.value(key) == Some(cluster));
    MARKS.iter().filter(|_| is_ours).find_map(|(key, kind)| Some(format!("{kind} {}", tags.value(key)?)))
}
