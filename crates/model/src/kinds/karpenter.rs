//! NodePools, NodeClaims and node classes, of Karpenter and of EKS Auto Mode.

use serde::{Deserialize, Serialize};

use super::meta::{Condition, ConditionStatus};
use super::node::Taint;
use crate::values::selector::Requirement;
use crate::{Kind, Meta, ObjectRef, Quantity, Resources};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodePool {
    pub metadata: Meta,
    pub spec: PoolSpec,
    pub status: PoolStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolSpec {
    pub template: PoolTemplate,
    pub limits: Resources,
    /// Set on a static pool, which does not react to pods.
    pub replicas: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolTemplate {
    pub metadata: Meta,
    pub spec: PoolNodeSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolNodeSpec {
    pub node_class_ref: ClassRef,
    pub requirements: Vec<Requirement>,
    pub taints: Vec<Taint>,
    pub startup_taints: Vec<Taint>,
    /// After this time, Karpenter deletes the pods that a drain is still waiting for.
    pub termination_grace_period: Option<String>,
}

/// On a pod or a node, it keeps Karpenter away.
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";

impl NodePool {
    /// EKS runs the controller of such a pool, outside the cluster.
    pub fn is_auto_mode(&self) -> bool {
        self.spec.template.spec.node_class_ref.group == "eks.amazonaws.com"
    }

    /// `None` for the class of another cloud.
    pub fn class(&self) -> Option<ObjectRef> {
        let reference = &self.spec.template.spec.node_class_ref;
        let kind = [Kind::EC2NodeClass, Kind::NodeClass].into_iter().find(|kind| kind.group() == reference.group)?;
        Some(ObjectRef::new(kind, "", &reference.name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassRef {
    pub group: String,
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolStatus {
    pub resources: Resources,
    pub conditions: Vec<Condition>,
}

/// One node that a pool has asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClaim {
    pub metadata: Meta,
    pub status: ConditionStatus,
}

impl NodeClaim {
    pub fn pool(&self) -> Option<&str> {
        self.metadata.labels.value("karpenter.sh/nodepool")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeOverlay {
    pub metadata: Meta,
    pub spec: OverlaySpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OverlaySpec {
    pub capacity: Resources,
}

/// Karpenter's EC2NodeClass or Auto Mode's NodeClass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClass {
    pub metadata: Meta,
    pub spec: NodeClassSpec,
    #[serde(skip_serializing_if = "ConditionStatus::is_empty")]
    pub status: ConditionStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeClassSpec {
    pub ami_family: String,
    pub ami_selector_terms: Vec<AmiTerm>,
    pub block_device_mappings: Vec<BlockDevice>,
    pub instance_store_policy: String,
    pub ephemeral_storage: Option<EphemeralStorage>,
    pub kubelet: Option<crate::values::map::Dropped>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AmiTerm {
    pub alias: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BlockDevice {
    pub device_name: String,
    pub root_volume: bool,
    pub ebs: Ebs,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ebs {
    pub volume_size: Option<Quantity>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EphemeralStorage {
    pub size: Option<Quantity>,
}

impl NodeClass {
    /// Whether its machine images are of a family such as `bottlerocket`, given in lower case.
    pub fn uses_image(&self, family: &str) -> bool {
        let mut names = self.spec.ami_selector_terms.iter().map(|term| &term.alias).chain([&self.spec.ami_family]);
        names.any(|name| name.to_ascii_lowercase().starts_with(family))
    }
}
