//! Ingress classes, and the parameters that AWS's controllers take from them.

use serde::{Deserialize, Deserializer, Serialize};

use super::meta::Named;
use crate::Meta;
use crate::values::map::Dropped;
use crate::values::selector::Selector;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressClass {
    pub metadata: Meta,
    pub spec: ClassSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassSpec {
    pub controller: String,
    pub parameters: Option<ParametersRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParametersRef {
    pub api_group: String,
    pub kind: String,
    pub name: String,
}

/// The IngressClassParams of the load balancer controller or of Auto Mode.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClassParams {
    pub metadata: Meta,
    pub spec: ParamsSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamsSpec {
    pub namespace_selector: Option<Selector>,
    pub group: Option<Named>,
    pub scheme: Option<String>,
    pub ip_address_type: Option<String>,
    pub load_balancer_name: Option<String>,
    pub target_type: Option<String>,
    pub ssl_policy: Option<String>,
    pub ssl_redirect_port: Option<String>,
    #[serde(alias = "certificateARNs")]
    pub certificate_arn: Vec<String>,
    pub subnets: Option<ParamsSubnets>,
    // In these five an empty string is a value that a snapshot did not keep.
    #[serde(rename = "inboundCIDRs", deserialize_with = "joined")]
    pub inbound_cidrs: Option<String>,
    #[serde(rename = "prefixListsIDs", deserialize_with = "joined")]
    pub prefix_lists: Option<String>,
    #[serde(rename = "PrefixListsIDs", deserialize_with = "joined")]
    pub prefix_lists_as_first_spelt: Option<String>,
    pub wafv2_acl_arn: Option<String>,
    pub wafv2_acl_name: Option<String>,
    pub ipam_configuration: Option<Dropped>,
    pub minimum_load_balancer_capacity: Option<Dropped>,
    pub tags: Vec<ParamsTag>,
    pub load_balancer_attributes: Vec<ParamsKey>,
    pub listeners: Option<ParamsListeners>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamsSubnets {
    /// Empty where the subnets are chosen by tags.
    pub ids: Vec<String>,
    /// Only ever compared. A snapshot may not have kept them.
    pub tags: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamsKey {
    pub key: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamsTag {
    pub key: String,
    /// A snapshot may not have kept it.
    pub value: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ParamsListener {
    pub protocol: String,
    pub port: i32,
    pub listener_attributes: Vec<ParamsKey>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ParamsListeners {
    Each(Vec<ParamsListener>),
    /// A snapshot kept only that there are some.
    Unkept(Dropped),
}

/// A list, in the comma-separated form of the annotation that it replaces.
fn joined<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a list of strings")]
    enum ListOrText {
        List(Vec<String>),
        Joined(String),
    }
    Ok(Option::deserialize(input)?.and_then(|written| match written {
        ListOrText::List(items) => {
            if !items.is_empty() {
                Some(items.join(","))
            } else {
                None
            }
        }
        ListOrText::Joined(text) => Some(text),
    }))
}

impl IngressClass {
    pub fn is_default(&self) -> bool {
        self.metadata.annotation("ingressclass.kubernetes.io/is-default-class") == Some("true")
    }
}

impl ParamsSpec {
    /// The value that takes the place of an `alb.ingress.kubernetes.io` annotation.
    pub fn value(&self, annotation: &str) -> Option<&str> {
        self.field(annotation).map(String::as_str).filter(|value| !value.is_empty())
    }

    fn field(&self, annotation: &str) -> Option<&String> {
        match annotation {
            "group.name" => self.group.as_ref().map(|group| &group.name),
            "scheme" => self.scheme.as_ref(),
            "ip-address-type" => self.ip_address_type.as_ref(),
            "load-balancer-name" => self.load_balancer_name.as_ref(),
            "target-type" => self.target_type.as_ref(),
            "ssl-policy" => self.ssl_policy.as_ref(),
            "ssl-redirect" => self.ssl_redirect_port.as_ref(),
            "certificate-arn" => self.certificate_arn.first(),
            "inbound-cidrs" => self.inbound_cidrs.as_ref(),
            "security-group-prefix-lists" => self.prefix_lists.as_ref().or(self.prefix_lists_as_first_spelt.as_ref()),
            "wafv2-acl-arn" => self.wafv2_acl_arn.as_ref(),
            "wafv2-acl-name" => self.wafv2_acl_name.as_ref(),
            _ => None,
        }
    }

    /// Whether the controller reads these parameters instead of the annotation.
    pub fn replaces(&self, annotation: &str) -> bool {
        match annotation {
            "subnets" => self.subnets.is_some(),
            "inbound-cidrs" | "security-group-prefix-lists" | "wafv2-acl-arn" | "wafv2-acl-name" => {
                self.field(annotation).is_some()
            }
            "ipam-ipv4-pool-id" => self.ipam_configuration.is_some(),
            "minimum-load-balancer-capacity" => self.minimum_load_balancer_capacity.is_some(),
            other => self.value(other).is_some(),
        }
    }

    /// Whether they give one key of an annotation that is a map of attributes.
    pub fn sets_attribute(&self, annotation: &str, key: &str) -> bool {
        let has = |attributes: &[ParamsKey]| attributes.iter().any(|each| each.key == key);
        match (annotation.strip_prefix("listener-attributes."), &self.listeners) {
            (None, _) => annotation == "load-balancer-attributes" && has(&self.load_balancer_attributes),
            (Some(listener), Some(ParamsListeners::Each(all))) => all
                .iter()
                .any(|each| format!("{}-{}", each.protocol, each.port) == listener && has(&each.listener_attributes)),
            (Some(_), listeners) => listeners.is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json, to_value};

    use super::*;

    #[test]
    fn what_a_snapshot_did_not_keep_still_replaces_the_annotation() {
        let kept = json!({"inboundCIDRs": "", "wafv2AclArn": "", "listeners": "", "tags": [{"key": "team"}]});
        let params: ParamsSpec = from_value(kept).unwrap();
        assert!(params.replaces("inbound-cidrs") && params.replaces("wafv2-acl-arn"));
        assert!(params.sets_attribute("listener-attributes.HTTP-80", "any"));
        assert_eq!(params.value("inbound-cidrs"), None);
    }

    #[test]
    fn lists_survive_a_snapshot() {
        let listeners = json!([{"protocol": "HTTP", "port": 80, "listenerAttributes": [{"key": "a", "value": "b"}]}]);
        let written = json!({"inboundCIDRs": [], "PrefixListsIDs": ["pl-1", "pl-2"], "listeners": listeners});
        let params: ParamsSpec = from_value(to_value(from_value::<ParamsSpec>(written).unwrap()).unwrap()).unwrap();
        assert!(!params.replaces("inbound-cidrs"));
        assert_eq!(params.value("security-group-prefix-lists"), Some("pl-1,pl-2"));
        assert!(params.sets_attribute("listener-attributes.HTTP-80", "a"));
        assert!(!params.sets_attribute("listener-attributes.HTTPS-443", "a"));
    }
}
