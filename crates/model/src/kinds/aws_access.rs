//! Which IAM roles a cluster's pods can assume, and which certificates its load balancers can use.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::values::text::glob_matches;
use crate::{Labels, Meta};

// Each fact goes by the IAM action that reads it.
pub const ROLES: &str = "iam:ListRoles";
pub const ASSOCIATIONS: &str = "eks:ListPodIdentityAssociations";
pub const CERTIFICATES: &str = "acm:ListCertificates";

/// On a ServiceAccount, the role that its pods assume.
pub const ROLE_ANNOTATION: &str = "eks.amazonaws.com/role-arn";

/// Named after the EKS cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AwsAccess {
    pub metadata: Meta,
    pub account: String,
    pub region: String,
    /// The cluster's OIDC issuer, without its scheme.
    pub issuer: String,
    pub roles: Vec<IamRole>,
    pub associations: Vec<PodIdentityAssociation>,
    pub certificates: Vec<AcmCertificate>,
    /// Why each fact that is unknown could not be read.
    pub unread: Labels,
}

/// Of its trust policy, only what concerns this cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IamRole {
    pub name: String,
    /// The token subjects that `StringEquals` admits.
    pub subjects: Vec<String>,
    /// Those that `StringLike` admits.
    pub subject_patterns: Vec<String>,
    pub trusts_pod_identity: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodIdentityAssociation {
    pub namespace: String,
    pub service_account: String,
    pub role_arn: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AcmCertificate {
    pub arn: String,
    pub status: String,
    pub not_after: Option<Timestamp>,
    /// Its private key then stays with the ACME client.
    pub is_from_acme: bool,
    /// Empty if ACM did not list them all.
    pub hosts: Vec<String>,
}

pub struct Arn<'a> {
    pub service: &'a str,
    pub region: &'a str,
    pub account: &'a str,
    pub resource: &'a str,
}

impl<'a> Arn<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let ["arn", _, service, region, account, resource] = text.splitn(6, ':').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self { service, region, account, resource })
    }

    /// Without its path, since an account has one role of each name.
    pub fn role_name(&self) -> Option<&'a str> {
        self.resource
            .strip_prefix("role/")
            .filter(|_| self.service == "iam")?
            .rsplit('/')
            .next()
            .filter(|name| !name.is_empty())
    }
}

impl AwsAccess {
    /// The name of the role, and the role if it exists. Another account's roles are out of sight.
    pub fn role<'a>(&self, arn: &'a str) -> Option<(&'a str, Option<&IamRole>)> {
        let name = Arn::parse(arn).filter(|arn| arn.account == self.account)?.role_name()?;
        Some((name, self.roles.iter().find(|role| role.name.eq_ignore_ascii_case(name))))
    }

    pub fn association(&self, namespace: &str, account: &str) -> Option<&PodIdentityAssociation> {
        self.associations.iter().find(|each| each.namespace == namespace && each.service_account == account)
    }
}

impl IamRole {
    pub fn admits(&self, subject: &str) -> bool {
        self.subjects.iter().any(|each| each == subject)
            || self.subject_patterns.iter().any(|pattern| glob_matches(pattern, subject))
    }
}

impl AcmCertificate {
    /// A wildcard stands for one label.
    pub fn may_cover(&self, host: &str) -> bool {
        let domain = host.split_once('.').map(|(_, domain)| domain);
        let covers = |name: &String| {
            name.eq_ignore_ascii_case(host)
                || name.strip_prefix("*.").zip(domain).is_some_and(|(own, domain)| own.eq_ignore_ascii_case(domain))
        };
        self.hosts.is_empty() || self.hosts.iter().any(covers)
    }
}
