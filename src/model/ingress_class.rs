//! Ingress classes, and the parameters that AWS's controllers take from them.

use super::Meta;
use super::map::Dropped;
use super::meta::Named;
use super::selector::Selector;

projection! {
    pub struct IngressClass {
        pub metadata: Meta,
        pub spec: ClassSpec,
    }

    pub struct ClassSpec {
        pub controller: String,
        pub parameters: Option<ParametersRef>,
    }

    pub struct ParametersRef {
        pub api_group: String,
        pub kind: String,
        pub name: String,
    }

    /// The IngressClassParams of the load balancer controller or of Auto Mode.
    pub struct ClassParams {
        pub metadata: Meta,
        pub spec: ParamsSpec,
    }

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
        #[serde(rename = "inboundCIDRs")]
        pub inbound_cidrs: Option<Dropped>,
        #[serde(rename = "prefixListsIDs")]
        pub prefix_lists: Option<Dropped>,
        pub wafv2_acl_arn: Option<Dropped>,
        pub wafv2_acl_name: Option<Dropped>,
        pub ipam_configuration: Option<Dropped>,
        pub minimum_load_balancer_capacity: Option<Dropped>,
        pub tags: Vec<ParamsKey>,
        pub load_balancer_attributes: Vec<ParamsKey>,
        pub listeners: Option<Dropped>,
    }

    pub struct ParamsSubnets {
        /// Empty where the subnets are chosen by tags.
        pub ids: Vec<String>,
    }

    pub struct ParamsKey {
        pub key: String,
    }
}

impl IngressClass {
    pub fn is_default(&self) -> bool {
        self.metadata.annotation("ingressclass.kubernetes.io/is-default-class") == Some("true")
    }
}

impl ParamsSpec {
    /// The value that takes the place of an `alb.ingress.kubernetes.io` annotation.
    pub fn value(&self, annotation: &str) -> Option<&str> {
        let value = match annotation {
            "group.name" => self.group.as_ref().map(|group| &group.name),
            "scheme" => self.scheme.as_ref(),
            "ip-address-type" => self.ip_address_type.as_ref(),
            "load-balancer-name" => self.load_balancer_name.as_ref(),
            "target-type" => self.target_type.as_ref(),
            "ssl-policy" => self.ssl_policy.as_ref(),
            "ssl-redirect" => self.ssl_redirect_port.as_ref(),
            "certificate-arn" => self.certificate_arn.first(),
            _ => None,
        };
        value.map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Whether the controller reads these parameters instead of the annotation.
    pub fn replaces(&self, annotation: &str) -> bool {
        match annotation {
            "subnets" => self.subnets.is_some(),
            "inbound-cidrs" => self.inbound_cidrs.is_some(),
            "security-group-prefix-lists" => self.prefix_lists.is_some(),
            "wafv2-acl-arn" => self.wafv2_acl_arn.is_some(),
            "wafv2-acl-name" => self.wafv2_acl_name.is_some(),
            "ipam-ipv4-pool-id" => self.ipam_configuration.is_some(),
            "minimum-load-balancer-capacity" => self.minimum_load_balancer_capacity.is_some(),
            other => self.value(other).is_some(),
        }
    }
}
