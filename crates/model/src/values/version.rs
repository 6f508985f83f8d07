//! Versions of Kubernetes and of its controllers.

use std::ops::RangeInclusive;

/// The minor versions of Kubernetes whose behaviour the rules follow.
pub const OLDEST_KNOWN: u32 = 25;
pub const NEWEST_KNOWN: u32 = 37;

/// A run of minor versions, with both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Minors {
    pub first: u32,
    pub last: u32,
}

impl Minors {
    pub const ALL: Self = Self { first: 0, last: u32::MAX };

    /// The versions before and after it.
    pub fn others(self) -> impl Iterator<Item = Self> {
        let before = self.first.checked_sub(1).map(|last| Self { last, ..Self::ALL });
        let after = self.last.checked_add(1).map(|first| Self { first, ..Self::ALL });
        before.into_iter().chain(after)
    }

    /// Whether it has each of the versions that a cluster may have.
    pub fn covers(self, possible: &RangeInclusive<u32>) -> bool {
        self.first <= *possible.start() && *possible.end() <= self.last
    }
}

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
