//! Versions of Kubernetes and of its controllers.

/// The minor versions of Kubernetes whose behaviour the rules follow.
pub const OLDEST_KNOWN: u32 = 25;
pub const NEWEST_KNOWN: u32 = 37;

/// The minor of a version such as `v1.31.2-eks-7f9249a` or `1.31`.
pub fn minor(version: &str) -> Option<u32> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// Major, minor and patch.
pub type Release = (u32, u32, u32);

/// The release in an image's tag, such as `controller:v2.11.0-eksbuild.1@sha256:...`.
pub fn of_image(image: &str) -> Option<Release> {
    let (_, tag) = image.split('@').next()?.rsplit('/').next()?.split_once(':')?;
    let mut numbers = tag.trim_start_matches('v').split(['.', '-', '_', '+']).map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??, numbers.next().flatten().unwrap_or(0)))
}
