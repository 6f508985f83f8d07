//! Image references as text.

use std::fmt;

pub const DOCKER_HUB: &str = "docker.io";

/// A name as containerd completes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    /// A host, perhaps with a port.
    pub registry: String,
    pub repository: String,
    /// The digest or, without one, the tag.
    pub version: String,
}

impl Reference {
    pub fn parse(image: &str) -> Option<Self> {
        if fault(image).is_some() {
            return None;
        }
        let Parts { registry, repository, tag, digest } = Parts::of(image);
        let registry = registry.map(str::to_ascii_lowercase).filter(|host| host != "index.docker.io");
        let registry = registry.unwrap_or_else(|| DOCKER_HUB.to_owned());
        let library = if registry == DOCKER_HUB && !repository.contains('/') { "library/" } else { "" };
        if is_host(&registry) && (registry.contains(['.', ':']) || registry == "localhost") {
            Some(Self {
                registry,
                repository: format!("{library}{repository}"),
                version: digest.or(tag).unwrap_or("latest").to_owned(),
            })
        } else {
            None
        }
    }

    pub fn is_pinned(&self) -> bool {
        is_digest(&self.version)
    }

    /// The AWS region, if the registry is one of ECR's private ones.
    pub fn ecr_region(&self) -> Option<&str> {
        const DOMAINS: [&str; 9] = [
            "amazonaws.com",
            "amazonaws.com.cn",
            "amazonaws.eu",
            "on.aws",
            "on.amazonwebservices.com.cn",
            "c2s.ic.gov",
            "sc2s.sgov.gov",
            "cloud.adc-e.uk",
            "csp.hci.ic.gov",
        ];
        let (account, rest) = self.registry.split_once('.')?;
        let services = ["dkr.ecr.", "dkr.ecr-fips.", "dkr-ecr.", "dkr-ecr-fips."];
        let (region, domain) = services.iter().find_map(|service| rest.strip_prefix(service))?.split_once('.')?;
        // Anyone can have a bucket's host, such as NAME.s3-us-west-2.amazonaws.com.
        let is_region = region.ends_with(|c: char| c.is_ascii_digit()) && !region.starts_with("s3");
        let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
        if !is_account || !is_region || !DOMAINS.contains(&domain) {
            return None;
        }
        Some(region)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}{}{}", self.registry, self.repository, if self.is_pinned() { '@' } else { ':' }, self.version)
    }
}

/// The parts of `registry/repository:tag@digest`, as written.
pub struct Parts<'a> {
    pub registry: Option<&'a str>,
    pub repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Parts<'a> {
    pub fn of(image: &'a str) -> Self {
        let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
        let is_host =
            |first: &str| first.contains(['.', ':']) || first == "localhost" || first.contains(char::is_uppercase);
        let (registry, rest) = name.split_once('/').filter(|(first, _)| is_host(first)).unzip();
        let rest = rest.unwrap_or(name);
        let (repository, tag) = rest.split_once(':').map_or((rest, None), |(repository, tag)| (repository, Some(tag)));
        Self { registry, repository, tag, digest }
    }
}

/// Why the kubelet cannot parse a reference.
pub fn fault(image: &str) -> Option<&'static str> {
    let Parts { registry, repository, tag, digest } = Parts::of(image);
    Some(match tag {
        _ if image.contains(char::is_whitespace) => "it has a space or a line break in it",
        _ if image.contains("://") => "it begins with a scheme",
        _ if is_hexadecimal(image, 64) => "it is an image's id, and not its name",
        _ if repository.is_empty() => "it names no repository",
        _ if registry.is_some_and(|host| !is_host(host) && !is_path(host)) => "its registry is no host name",
        _ if repository.contains(char::is_uppercase) => "a repository's name must be in lower case",
        _ if !is_path(repository) => "its repository has an empty part, or a character that no name may have",
        _ if repository.len() > 255 => "its repository's name is longer than 255 characters",
        Some("") => "nothing follows its colon",
        Some(tag) if tag.contains(':') => "it has two tags",
        Some(tag) if !is_tag(tag) => {
            "a tag is up to 128 letters, digits and `_.-`, and begins with neither `.` nor `-`"
        }
        _ if digest.is_some_and(|digest| !is_digest(digest)) => {
            "a digest is `sha256:` and all 64 digits, in lower case"
        }
        _ => return None,
    })
}

pub fn is_tag(tag: &str) -> bool {
    (1..=128).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

pub fn is_digest(digest: &str) -> bool {
    let mut known = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)].into_iter();
    known.any(|(start, length)| digest.strip_prefix(start).is_some_and(|sum| is_hexadecimal(sum, length)))
}

fn is_hexadecimal(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub(crate) fn is_host(registry: &str) -> bool {
    let (host, port) = registry.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).unwrap_or((registry, "0"));
    let is_label = |label: &str| {
        !label.is_empty()
            && label.trim_matches('-') == label
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let address = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
    (!port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()))
        && address.map_or_else(
            || host.split('.').all(is_label),
            |address| address.chars().all(|c| c.is_ascii_hexdigit() || c == ':'),
        )
}

/// Each step is lower-case letters and digits, parted by a dot, one or two underscores, or dashes.
pub(crate) fn is_path(path: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |gap: &str| matches!(gap, "." | "_" | "__") || gap.bytes().all(|byte| byte == b'-');
    path.split('/')
        .all(|step| step.starts_with(is_plain) && step.ends_with(is_plain) && step.split(is_plain).all(is_separator))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grammar_is_the_kubelets() {
        let pinned = format!("web:1@sha256:{}", "ab".repeat(32));
        let valid =
            "web localhost:5000/team/web_app:V1 Registry/web my_host.io/web [::1]:5000/web a--b/c__d:_x localhost:5000";
        for image in valid.split(' ').chain([pinned.as_str()]) {
            assert_eq!(fault(image), None, "{image}");
        }
        let invalid = "web: :1 /web Web r.io/Web r.io//web r.io/web/ web:1:2 web:1+2 web:-1 web:a/b:${T} a___b r.io:x/web web@sha256:ab";
        for image in invalid.split(' ').chain(["https://r.io/web", "web:1 "]) {
            assert!(fault(image).is_some(), "{image}");
        }
    }

    #[test]
    fn a_short_name_is_completed_as_containerd_does() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        for (written, whole) in [
            ("nginx", "docker.io/library/nginx:latest"),
            ("index.docker.io/nginx:1", "docker.io/library/nginx:1"),
            ("team/web:V1", "docker.io/team/web:V1"),
            ("localhost:5000/web", "localhost:5000/web:latest"),
            (&format!("Quay.io/web:1@{digest}"), &format!("quay.io/web@{digest}")),
        ] {
            assert_eq!(Reference::parse(written).unwrap().to_string(), whole);
        }
        assert_eq!(Reference::parse("web:1:2"), None);
    }

    #[test]
    fn only_hosts_of_aws_are_ecr() {
        let region = |host| Reference::parse(&format!("{host}/web")).unwrap().ecr_region().map(str::to_owned);
        assert_eq!(region("123456789012.dkr.ecr.eu-west-1.amazonaws.com").unwrap(), "eu-west-1");
        assert_eq!(region("123456789012.dkr-ecr-fips.us-east-1.on.aws").unwrap(), "us-east-1");
        for host in [
            "123456789012.dkr.ecr.eu-west-1.amazonaws.com.example.test",
            "123456789012.dkr.ecr.s3-us-west-2.amazonaws.com",
            "123456789012.dkr.ecr.eu-west-1.amazonaws.com:8443",
            "public.ecr.aws",
        ] {
            assert_eq!(region(host), None, "{host}");
        }
    }
}
