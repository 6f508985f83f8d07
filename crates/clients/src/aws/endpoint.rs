//! Where AWS serves an API, in each partition and for FIPS and dual-stack clients.

use aws_config::SdkConfig;
use aws_types::service_config::ServiceConfigKey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Eks,
    Ec2,
    Elb,
    Iam,
    Acm,
    Ecr,
}

/// The start of its regions' names, its domain, and its dual-stack domain.
type Partition = (&'static str, &'static str, &'static str);

const COMMERCIAL: Partition = ("", "amazonaws.com", "api.aws");
const GOV_CLOUD: Partition = ("us-gov-", "amazonaws.com", "api.aws");
const PARTITIONS: [Partition; 7] = [
    GOV_CLOUD,
    ("cn-", "amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    ("eusc-", "amazonaws.eu", "api.amazonwebservices.eu"),
    ("us-iso-", "c2s.ic.gov", "api.aws.ic.gov"),
    ("us-isob-", "sc2s.sgov.gov", "api.aws.scloud"),
    ("eu-isoe-", "cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    ("us-isof-", "csp.hci.ic.gov", "api.aws.hci.ic.gov"),
];

const IAM_HOMES: [(&str, &str); 7] = [
    ("us-gov-", "us-gov-west-1"),
    ("cn-", "cn-north-1"),
    ("eusc-", "eusc-de-east-1"),
    ("us-iso-", "us-iso-east-1"),
    ("us-isob-", "us-isob-east-1"),
    ("eu-isoe-", "eu-isoe-west-1"),
    ("us-isof-", "us-isof-south-1"),
];

impl Service {
    /// Its name in IAM actions, signatures and host names.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Eks => "eks",
            Self::Ec2 => "ec2",
            Self::Elb => "elasticloadbalancing",
            Self::Iam => "iam",
            Self::Acm => "acm",
            Self::Ecr => "ecr",
        }
    }

    /// Its name in `AWS_ENDPOINT_URL_*` and in a profile's `services` section.
    const fn id(self) -> &'static str {
        match self {
            Self::Eks => "EKS",
            Self::Ec2 => "EC2",
            Self::Elb => "Elastic Load Balancing v2",
            Self::Iam => "IAM",
            Self::Acm => "ACM",
            Self::Ecr => "ECR",
        }
    }

    /// IAM is served from one region of each partition.
    pub fn signing_region(self, region: &str) -> &str {
        let home = IAM_HOMES.into_iter().find(|(start, _)| region.starts_with(start));
        if self == Self::Iam { home.map_or("us-east-1", |(_, home)| home) } else { region }
    }

    /// Without a slash at its end. One that the user has configured wins.
    pub fn url(self, region: &str, config: &SdkConfig) -> String {
        let key = ServiceConfigKey::builder().service_id(self.id()).env("AWS_ENDPOINT_URL").profile("endpoint_url");
        let own = config.service_config().zip(key.build().ok()).and_then(|(settings, key)| settings.load_config(key));
        match own.as_deref().or(config.endpoint_url()) {
            Some(url) => url.trim_end_matches('/').to_owned(),
            None => {
                let is_fips = config.use_fips() == Some(true);
                let is_dual_stack = config.use_dual_stack() == Some(true);
                format!("https://{}", self.host(region, is_fips, is_dual_stack))
            }
        }
    }

    fn host(self, region: &str, is_fips: bool, is_dual_stack: bool) -> String {
        let partition = PARTITIONS.into_iter().find(|(start, ..)| region.starts_with(start)).unwrap_or(COMMERCIAL);
        let name = self.name();
        let domain = if is_dual_stack { partition.2 } else { partition.1 };
        if self == Self::Iam {
            let place = match partition {
                COMMERCIAL if is_dual_stack => "global.".to_owned(),
                COMMERCIAL => String::new(),
                GOV_CLOUD => return format!("iam.us-gov.{domain}"),
                _ if is_dual_stack && region.starts_with("cn-") => "global.".to_owned(),
                _ => format!("{}.", self.signing_region(region)),
            };
            return format!("iam{}.{place}{domain}", if is_fips { "-fips" } else { "" });
        }
        if self == Self::Ecr {
            let api = if is_dual_stack { "" } else { "api." };
            let fips = if is_fips { "-fips" } else { "" };
            return format!("{api}ecr{fips}.{region}.{domain}");
        }
        // GovCloud's ordinary endpoints are its FIPS ones.
        if !is_fips || partition == GOV_CLOUD && !is_dual_stack {
            format!("{name}.{region}.{domain}")
        } else if self == Self::Eks && partition == COMMERCIAL && !is_dual_stack {
            format!("fips.{name}.{region}.{domain}")
        } else {
            format!("{name}-fips.{region}.{domain}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Service::{Acm, Ec2, Ecr, Eks, Elb, Iam};
    use super::*;

    /// The hosts are those that botocore's endpoint rules give.
    #[test]
    fn each_partition_has_its_hosts() {
        for (service, region, is_fips, is_dual_stack, host) in [
            (Eks, "eu-west-1", false, false, "eks.eu-west-1.amazonaws.com"),
            (Acm, "eu-west-1", true, false, "acm-fips.eu-west-1.amazonaws.com"),
            (Ecr, "eu-west-1", false, false, "api.ecr.eu-west-1.amazonaws.com"),
            (Ecr, "us-gov-west-1", true, false, "api.ecr-fips.us-gov-west-1.amazonaws.com"),
            (Ecr, "cn-north-1", false, true, "ecr.cn-north-1.api.amazonwebservices.com.cn"),
            (Iam, "eu-west-1", false, false, "iam.amazonaws.com"),
            (Iam, "eu-west-1", true, true, "iam-fips.global.api.aws"),
            (Iam, "us-gov-east-1", true, false, "iam.us-gov.amazonaws.com"),
            (Iam, "cn-northwest-1", false, false, "iam.cn-north-1.amazonaws.com.cn"),
            (Eks, "eu-west-1", true, false, "fips.eks.eu-west-1.amazonaws.com"),
            (Eks, "eu-west-1", true, true, "eks-fips.eu-west-1.api.aws"),
            (Ec2, "eu-west-1", true, false, "ec2-fips.eu-west-1.amazonaws.com"),
            (Elb, "eu-west-1", false, true, "elasticloadbalancing.eu-west-1.api.aws"),
            (Elb, "us-gov-west-1", true, false, "elasticloadbalancing.us-gov-west-1.amazonaws.com"),
            (Ec2, "us-gov-west-1", true, true, "ec2-fips.us-gov-west-1.api.aws"),
            (Eks, "cn-north-1", true, false, "eks-fips.cn-north-1.amazonaws.com.cn"),
            (Ec2, "cn-north-1", false, true, "ec2.cn-north-1.api.amazonwebservices.com.cn"),
            (Ec2, "eusc-de-east-1", false, false, "ec2.eusc-de-east-1.amazonaws.eu"),
            (Elb, "us-iso-east-1", false, false, "elasticloadbalancing.us-iso-east-1.c2s.ic.gov"),
            (Eks, "us-isob-east-1", false, false, "eks.us-isob-east-1.sc2s.sgov.gov"),
        ] {
            let config = SdkConfig::builder().use_fips(is_fips).use_dual_stack(is_dual_stack).build();
            assert_eq!(service.url(region, &config), format!("https://{host}"));
        }
    }
}
