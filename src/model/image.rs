//! Image references as text, and the images that a node has.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};

/// The parts of `registry/repository:tag@digest`, as written.
struct Parts<'a> {
    registry: Option<&'a str>,
    repository: &'a str,
    tag: Option<&'a str>,
    digest: Option<&'a str>,
}

impl<'a> Parts<'a> {
    fn of(image: &'a str) -> Self {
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
    let is_tag = |tag: &str| {
        tag.len() <= 128
            && !tag.starts_with(['.', '-'])
            && tag.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let is_digest = |digest: &str| {
        let mut known = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)].into_iter();
        known.any(|(start, length)| digest.strip_prefix(start).is_some_and(|sum| is_hexadecimal(sum, length)))
    };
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

fn is_hexadecimal(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_host(registry: &str) -> bool {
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
fn is_path(path: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |gap: &str| matches!(gap, "." | "_" | "__") || gap.bytes().all(|byte| byte == b'-');
    path.split('/')
        .all(|step| step.starts_with(is_plain) && step.ends_with(is_plain) && step.split(is_plain).all(is_separator))
}

/// The images that a node reports, as hashes: their names would be most of the node's size.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<Listed>")]
pub struct Images(Box<[u32]>);

#[derive(Deserialize)]
#[serde(untagged)]
enum Listed {
    Hashed(u32),
    Named { names: Option<Vec<String>> },
}

impl From<Vec<Listed>> for Images {
    fn from(listed: Vec<Listed>) -> Self {
        let hashes = |image| match image {
            Listed::Hashed(hash) => vec![hash],
            Listed::Named { names } => names.iter().flatten().map(|name| hash(name)).collect(),
        };
        Self(listed.into_iter().flat_map(hashes).collect())
    }
}

impl Images {
    pub fn has(&self, image: &str) -> bool {
        self.0.contains(&hash(image))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Snapshots store it. The registry is left out, since runtimes complete a short name in different ways.
fn hash(image: &str) -> u32 {
    let Parts { repository, tag, digest, .. } = Parts::of(image);
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(repository.trim_start_matches("library/").as_bytes());
    hasher.write(digest.or(tag).unwrap_or("latest").as_bytes());
    hasher.finish() as u32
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
}
