//! What an EKS cluster has outside Kubernetes: Fargate profiles and node groups, in eksctl's shape.

use serde::{Deserialize, Deserializer, Serialize};

use super::node::Taint;
use crate::values::map::Dropped;
use crate::values::text::glob_matches;
use crate::{Labels, Meta};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterConfig {
    pub metadata: Meta,
    pub fargate_profiles: Vec<FargateProfile>,
    pub managed_node_groups: Vec<NodeGroup>,
    pub node_groups: Vec<NodeGroup>,
    pub auto_mode_config: AutoMode,
    pub karpenter: Option<Dropped>,
    /// Why AWS did not give the profiles, or the node groups. An eksctl file has neither field.
    pub profiles_unread: Option<String>,
    pub node_groups_unread: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoMode {
    pub enabled: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FargateProfile {
    pub name: String,
    pub selectors: Vec<FargateSelector>,
    pub subnets: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct FargateSelector {
    pub namespace: String,
    pub labels: Labels,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeGroup {
    pub name: String,
    pub instance_type: String,
    pub instance_types: Vec<String>,
    pub instances_distribution: Distribution,
    /// With either of these, instance types and more are decided elsewhere.
    pub instance_selector: Option<Dropped>,
    pub launch_template: Option<Dropped>,
    /// With any of these, the nodes may have labels that the group does not list.
    pub override_bootstrap_command: Option<Dropped>,
    pub pre_bootstrap_commands: Option<Dropped>,
    pub bottlerocket: Option<Dropped>,
    pub min_size: Option<i32>,
    pub max_size: Option<i32>,
    pub desired_capacity: Option<i32>,
    pub labels: Labels,
    #[serde(deserialize_with = "taints")]
    pub taints: Vec<Taint>,
    pub availability_zones: Vec<String>,
    pub ami_family: String,
    /// In GiB.
    pub volume_size: Option<i64>,
    pub spot: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Distribution {
    pub instance_types: Vec<String>,
}

/// eksctl takes a list of taints, or a map from key to `value:effect`.
fn taints<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Taint>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of taints, or a map from key to value:effect")]
    enum ListOrMap {
        List(Vec<Taint>),
        Map(Labels),
    }
    let from_pair = |(key, rest): (&str, &String)| {
        let (value, effect) = rest.rsplit_once(':').unwrap_or(("", rest));
        Taint::new(key, value, effect)
    };
    Ok(match ListOrMap::deserialize(input)? {
        ListOrMap::List(taints) => taints,
        ListOrMap::Map(pairs) => pairs.iter().map(from_pair).collect(),
    })
}

impl NodeGroup {
    /// Whether user data of its own, which can set any label, starts the nodes.
    pub fn has_user_data(&self) -> bool {
        [self.launch_template, self.override_bootstrap_command, self.pre_bootstrap_commands, self.bottlerocket]
            .iter()
            .any(Option::is_some)
    }
}

impl FargateProfile {
    pub fn matches(&self, namespace: &str, labels: &Labels) -> bool {
        self.selectors.iter().any(|selector| selector.covers(namespace) && selector.unmet(labels).next().is_none())
    }
}

impl FargateSelector {
    pub fn covers(&self, namespace: &str) -> bool {
        glob_matches(&self.namespace, namespace)
    }

    /// The selector's labels that a pod lacks.
    pub fn unmet<'a>(&'a self, labels: &Labels) -> impl Iterator<Item = (&'a str, &'a String)> {
        self.labels
            .iter()
            .filter(|(key, value)| !labels.iter().any(|(has, is)| glob_matches(key, has) && glob_matches(value, is)))
    }
}
