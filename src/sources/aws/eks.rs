//! The EKS cluster, its Fargate profiles and its managed node groups.

use aws_config::SdkConfig;
use aws_sdk_eks::error::ProvideErrorMetadata;
use aws_sdk_eks::types as sdk;
use futures::{StreamExt, TryStreamExt};

use super::{CONCURRENT_CALLS, Read, failure, root_cause};
use crate::model::Labels;
use crate::model::eksctl::{FargateProfile, FargateSelector, NodeGroup};
use crate::model::map::Dropped;
use crate::model::node::Taint;

const NOT_FOUND: &str = "ResourceNotFoundException";

pub struct Eks {
    client: aws_sdk_eks::Client,
    name: String,
}

#[derive(Default)]
pub struct Described {
    pub vpc: String,
    pub subnets: Vec<String>,
    pub security_group: String,
    pub is_ipv6: bool,
    pub lacks_private_endpoint: bool,
    pub is_auto_mode: bool,
}

pub struct Compute {
    pub cluster: Read<Described>,
    pub profiles: Read<Vec<FargateProfile>>,
    pub node_groups: Read<Vec<NodeGroup>>,
    pub is_absent: bool,
}

impl Compute {
    pub fn failures(&self) -> impl Iterator<Item = &String> {
        [self.cluster.as_ref().err(), self.profiles.as_ref().err(), self.node_groups.as_ref().err()]
            .into_iter()
            .flatten()
    }
}

fn failed(action: &str, error: &(impl ProvideErrorMetadata + std::error::Error + 'static)) -> String {
    let detail = error.message().map_or_else(|| root_cause(error), str::to_owned);
    failure(action, error.code().unwrap_or_default(), &detail)
}

/// What was listed may be deleted before it is described.
fn unless_gone<T>(
    action: &str,
    answer: Result<Option<T>, impl ProvideErrorMetadata + std::error::Error + 'static>,
) -> Read<Option<T>> {
    answer.or_else(|error| if error.code() == Some(NOT_FOUND) { Ok(None) } else { Err(failed(action, &error)) })
}

fn is_usable(status: Option<&str>) -> bool {
    !matches!(status, Some("DELETING" | "CREATE_FAILED"))
}

fn labels(written: Option<std::collections::HashMap<String, String>>) -> Labels {
    written.into_iter().flatten().collect()
}

impl Eks {
    pub fn new(config: &SdkConfig, name: &str) -> Self {
        Self { client: aws_sdk_eks::Client::new(config), name: name.to_owned() }
    }

    pub async fn read(&self) -> Compute {
        let (answer, profiles, node_groups) =
            tokio::join!(self.client.describe_cluster().name(&self.name).send(), self.profiles(), self.node_groups());
        let is_absent = answer.as_ref().is_err_and(|error| error.code() == Some(NOT_FOUND));
        let cluster = answer.map(|answer| answer.cluster.as_ref().map(described).unwrap_or_default());
        Compute {
            cluster: cluster.map_err(|error| failed("eks:DescribeCluster", &error)),
            profiles,
            node_groups,
            is_absent,
        }
    }

    async fn profiles(&self) -> Read<Vec<FargateProfile>> {
        let listed = self.client.list_fargate_profiles().cluster_name(&self.name).into_paginator().items().send();
        let names = listed.try_collect().await.map_err(|error| failed("eks:ListFargateProfiles", &error))?;
        let describe = |name: String| async move {
            let answer =
                self.client.describe_fargate_profile().cluster_name(&self.name).fargate_profile_name(name).send().await;
            unless_gone("eks:DescribeFargateProfile", answer.map(|answer| answer.fargate_profile))
        };
        let all: Vec<_> = futures::stream::iter(names).map(describe).buffered(CONCURRENT_CALLS).try_collect().await?;
        Ok(all
            .into_iter()
            .flatten()
            .filter(|each| is_usable(each.status().map(|status| status.as_str())))
            .map(profile)
            .collect())
    }

    async fn node_groups(&self) -> Read<Vec<NodeGroup>> {
        let listed = self.client.list_nodegroups().cluster_name(&self.name).into_paginator().items().send();
        let names = listed.try_collect().await.map_err(|error| failed("eks:ListNodegroups", &error))?;
        let describe = |name: String| async move {
            let answer = self.client.describe_nodegroup().cluster_name(&self.name).nodegroup_name(name).send().await;
            unless_gone("eks:DescribeNodegroup", answer.map(|answer| answer.nodegroup))
        };
        let all: Vec<_> = futures::stream::iter(names).map(describe).buffered(CONCURRENT_CALLS).try_collect().await?;
        Ok(all
            .into_iter()
            .flatten()
            .filter(|each| is_usable(each.status().map(|status| status.as_str())))
            .map(node_group)
            .collect())
    }
}

fn described(cluster: &sdk::Cluster) -> Described {
    let vpc = cluster.resources_vpc_config();
    Described {
        vpc: vpc.and_then(|vpc| vpc.vpc_id.clone()).unwrap_or_default(),
        subnets: vpc.map(|vpc| vpc.subnet_ids().to_vec()).unwrap_or_default(),
        security_group: vpc.and_then(|vpc| vpc.cluster_security_group_id.clone()).unwrap_or_default(),
        is_ipv6: cluster.kubernetes_network_config().and_then(|config| config.ip_family())
            == Some(&sdk::IpFamily::Ipv6),
        lacks_private_endpoint: vpc.is_some_and(|vpc| vpc.endpoint_public_access && !vpc.endpoint_private_access),
        is_auto_mode: cluster.compute_config().and_then(|config| config.enabled) == Some(true),
    }
}

fn profile(read: sdk::FargateProfile) -> FargateProfile {
    let selector = |each: sdk::FargateProfileSelector| FargateSelector {
        namespace: each.namespace.unwrap_or_default(),
        labels: labels(each.labels),
    };
    FargateProfile {
        name: read.fargate_profile_name.unwrap_or_default(),
        selectors: read.selectors.into_iter().flatten().map(selector).collect(),
        subnets: read.subnets.unwrap_or_default(),
    }
}

fn node_group(read: sdk::Nodegroup) -> NodeGroup {
    let taint = |each: &sdk::Taint| {
        let effect = match each.effect() {
            Some(sdk::TaintEffect::NoSchedule) => "NoSchedule",
            Some(sdk::TaintEffect::NoExecute) => "NoExecute",
            _ => "PreferNoSchedule",
        };
        Taint::new(each.key().unwrap_or_default(), each.value().unwrap_or_default(), effect)
    };
    let scaling = read.scaling_config();
    NodeGroup {
        name: read.nodegroup_name().unwrap_or_default().to_owned(),
        instance_types: read.instance_types().to_vec(),
        launch_template: read.launch_template().map(|_| Dropped),
        min_size: scaling.and_then(|scaling| scaling.min_size),
        max_size: scaling.and_then(|scaling| scaling.max_size),
        desired_capacity: scaling.and_then(|scaling| scaling.desired_size),
        taints: read.taints().iter().map(taint).collect(),
        ami_family: read.ami_type().map(|kind| kind.as_str().to_owned()).unwrap_or_default(),
        volume_size: read.disk_size.map(i64::from),
        labels: labels(read.labels),
        ..NodeGroup::default()
    }
}
