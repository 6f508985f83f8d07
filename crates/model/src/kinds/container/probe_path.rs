//! What is kept of a probe's path. A query, or a segment of somebody's own making, may be a credential.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// Stands for a segment that is not kept.
const HIDDEN: &str = "…";
/// What the usual health endpoints are made of.
const WORDS: &[&str] = &[
    "actuator",
    "admin",
    "alive",
    "api",
    "app",
    "check",
    "cluster",
    "deep",
    "health",
    "healthcheck",
    "healthy",
    "healthz",
    "heartbeat",
    "htm",
    "html",
    "index",
    "info",
    "internal",
    "is",
    "json",
    "live",
    "liveness",
    "livez",
    "login",
    "manage",
    "management",
    "metrics",
    "monitor",
    "ok",
    "php",
    "ping",
    "probe",
    "q",
    "readiness",
    "ready",
    "readyz",
    "self",
    "started",
    "startup",
    "startupz",
    "stats",
    "status",
    "statusz",
    "sys",
    "system",
    "txt",
    "up",
    "v1",
    "v2",
    "v3",
    "version",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct ProbePath(String);

impl From<String> for ProbePath {
    fn from(written: String) -> Self {
        let is_usual = |word: &str| word.is_empty() || WORDS.iter().any(|usual| usual.eq_ignore_ascii_case(word));
        let kept = |segment| if str::split(segment, ['-', '_', '.']).all(is_usual) { segment } else { HIDDEN };
        let path = written.split(['?', '#', ';']).next().unwrap_or_default();
        Self(path.split('/').map(kept).collect::<Vec<_>>().join("/"))
    }
}

impl ProbePath {
    /// The path, if all of it was kept.
    pub fn whole(&self) -> Option<&str> {
        if !self.0.contains(HIDDEN) { Some(&self.0) } else { None }
    }
}

impl Deref for ProbePath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for ProbePath {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::ProbePath;

    #[test]
    fn only_usual_segments_are_kept_and_they_read_back() {
        for (written, kept) in [
            ("/-/healthy", "/-/healthy"),
            ("/health?token=hunter2", "/health"),
            ("/hook/letmein/ready", "/…/…/ready"),
            ("", ""),
        ] {
            let path = ProbePath::from(written.to_owned());
            assert_eq!(&*path, kept);
            assert_eq!(ProbePath::from(kept.to_owned()), path);
        }
    }
}
