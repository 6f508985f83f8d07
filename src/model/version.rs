//! Kubernetes versions.

/// The minor of a version such as `v1.31.2-eks-7f9249a` or `1.31`.
pub fn minor(version: &str) -> Option<u32> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}
