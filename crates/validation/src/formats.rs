//! The forms of text that the API server asks for.

use std::net::IpAddr;

use ipnet::IpNet;

#[derive(Clone, Copy)]
pub struct Format {
    /// Worded to follow "must be".
    pub description: &'static str,
    pub accepts: fn(&str) -> bool,
}

impl Format {
    pub const fn new(description: &'static str, accepts: fn(&str) -> bool) -> Self {
        Self { description, accepts }
    }

    /// The smallest of the usual mendings that makes a text valid.
    pub fn nearest_valid(self, text: &str) -> Option<String> {
        const LONGEST: usize = 63;
        if text.len() > 2 * LONGEST {
            return None;
        }
        let dashed = |kept: &str| -> String {
            let replaced = text.trim().replace(|c: char| !c.is_ascii_alphanumeric() && !kept.contains(c), "-");
            replaced.trim_matches(|c: char| !c.is_ascii_alphanumeric()).to_owned()
        };
        let candidates = [text.trim().to_owned(), dashed("._"), dashed("."), dashed("")];
        let mut both_cases = candidates.into_iter().flat_map(|each| [each.clone(), each.to_lowercase()]);
        both_cases.find(|each| !each.is_empty() && (self.accepts)(each))
    }
}

pub const DNS_LABEL: Format =
    Format::new("at most 63 lower-case letters, digits and dashes, with no dash at either end", is_dns_label);
pub const DNS_SUBDOMAIN: Format = Format::new(
    "at most 253 lower-case letters, digits, dashes and dots, with a letter or a digit at each end",
    is_dns_subdomain,
);
pub const STARTS_WITH_LETTER: Format =
    Format::new("a name that begins with a letter", |text| !text.starts_with(|c: char| c.is_ascii_digit()));
pub const HOST: Format = Format::new("a host name in lower case, which may begin with `*.`", |text| {
    is_dns_subdomain(text.strip_prefix("*.").unwrap_or(text))
});
pub const PATH_SEGMENT: Format =
    Format::new("a name without `/` or `%`", |text| !matches!(text, "." | "..") && !text.contains(['/', '%']));
pub const LABEL_KEY: Format = Format::new(
    "at most 63 letters, digits, `-`, `_` and `.`, with a letter or a digit at each end, after an optional `domain/`",
    is_label_key,
);
/// The same, but the domain may have capitals.
pub const ANNOTATION_KEY: Format = Format::new(LABEL_KEY.description, |text| is_label_key(&text.to_lowercase()));
pub const LABEL_VALUE: Format =
    Format::new("at most 63 letters, digits, `-`, `_` and `.`, with a letter or a digit at each end", |text| {
        text.is_empty() || is_label_part(text)
    });
pub const DATA_KEY: Format = Format::new("made of letters, digits, `-`, `_` and `.`", |text| {
    (1..=253).contains(&text.len()) && is_made_of(text, "-_.") && text != "." && !text.starts_with("..")
});
pub const PORT_NAME: Format =
    Format::new("at most 15 lower-case letters, digits and single dashes, with at least one letter", |text| {
        is_dns_label(text) && text.len() <= 15 && !text.contains("--") && text.contains(char::is_alphabetic)
    });
pub const PERCENTAGE: Format = Format::new("a number without quotes, or a percentage such as 25%", |text| {
    text.strip_suffix('%').is_some_and(is_digits)
});
pub const NO_PARENT_STEP: Format = Format::new("a path without `..`", has_no_parent_step);
pub const RELATIVE_PATH: Format =
    Format::new("a relative path without `..`", |text| !text.starts_with('/') && has_no_parent_step(text));
/// The kubelet keeps the names that begin with two dots.
pub const FILE_PATH: Format =
    Format::new(RELATIVE_PATH.description, |text| (RELATIVE_PATH.accepts)(text) && !text.starts_with(".."));
pub const ABSOLUTE_PATH: Format = Format::new("a path that begins with `/`", |text| text.starts_with('/'));
pub const TRIMMED: Format = Format::new("written without spaces around it", |text| text == text.trim());
pub const IP: Format = Format::new("an IP address", |text| ip(text).is_some());
pub const CIDR: Format = Format::new("a range of addresses, such as 10.0.0.0/8", |text| cidr(text).is_some());

/// ASCII letters and digits, and the `signs`.
pub fn is_made_of(text: &str, signs: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_plain_ends(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

fn is_dns_part(text: &str) -> bool {
    has_plain_ends(text) && is_made_of(text, "-") && !text.contains(char::is_uppercase)
}

fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_dns_part(text)
}

pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_part)
}

fn is_label_part(text: &str) -> bool {
    text.len() <= 63 && has_plain_ends(text) && is_made_of(text, "-_.")
}

fn is_label_key(text: &str) -> bool {
    match text.split_once('/') {
        Some((domain, name)) => is_dns_subdomain(domain) && is_label_part(name),
        None => is_label_part(text),
    }
}

fn has_no_parent_step(path: &str) -> bool {
    path.split('/').all(|step| step != "..")
}

/// Kubernetes allows leading zeros, as in 010.000.000.001.
pub fn ip(text: &str) -> Option<IpAddr> {
    let octet = |part: &str| if is_digits(part) { part.parse::<u8>().ok() } else { None };
    let with_zeros = || {
        let octets: Vec<u8> = text.split('.').map(octet).collect::<Option<_>>()?;
        Some(IpAddr::from(<[u8; 4]>::try_from(octets).ok()?))
    };
    text.parse().ok().or_else(with_zeros)
}

pub fn cidr(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/').filter(|(_, length)| is_digits(length))?;
    IpNet::new(ip(address)?, length.parse().ok()?).ok()
}

/// As Go's `StdEncoding` reads it: padded, and with line ends ignored.
pub fn from_base64(text: &str) -> Option<Vec<u8>> {
    use base64::Engine;
    use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], "")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_parts_valid_from_invalid() {
        let long = "a".repeat(64);
        for (format, valid, invalid) in [
            (DNS_LABEL, &["a", "1-a"][..], &["", "a.b", "A", "a-", "é", &long][..]),
            (DNS_SUBDOMAIN, &["a.b", &long], &["a..b", "a.-b", "a_b"]),
            (LABEL_KEY, &["a.test/A_b"], &["A.test/b", "a/b/c", "/a", "a/"]),
            (ANNOTATION_KEY, &["A.test/b"], &["a b"]),
            (LABEL_VALUE, &["", "1.2_A"], &["a/b", "1+2", &long]),
            (PORT_NAME, &["h2-c"], &["80", "a--b", "prometheus-metrics"]),
            (FILE_PATH, &["a/b..c"], &["/a", "a/../b", "..data"]),
            (CIDR, &["10.0.0.1/8", "010.0.0.0/8", "::/0"], &["10.0.0.1", "10.0.0.0/33", "10.0.0/8"]),
        ] {
            valid.iter().for_each(|text| assert!((format.accepts)(text), "{text}"));
            invalid.iter().for_each(|text| assert!(!(format.accepts)(text), "{text}"));
        }
    }

    #[test]
    fn the_nearest_valid_text_changes_least() {
        assert_eq!(LABEL_VALUE.nearest_valid("Feature/x_1").unwrap(), "Feature-x_1");
        assert_eq!(DNS_SUBDOMAIN.nearest_valid("My_App.v1").unwrap(), "my-app.v1");
        assert_eq!(IP.nearest_valid("host"), None);
    }
}
