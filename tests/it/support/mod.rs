//! What the tests share: programs, a control plane, the webhook and manifests.

pub mod account;
pub mod api_proxy;
pub mod chart;
pub mod control_plane;
pub mod manifests;
pub mod node;
pub mod process;
pub mod registry;
pub mod relay;
pub mod tls;
pub mod webhook;

use std::time::{Duration, Instant};

pub use control_plane::ControlPlane;
pub use process::foregate;
pub use webhook::Webhook;

/// A number from the environment, such as a seed.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Polls until `probe` gives a value. The limit is only there to end a test that has gone wrong.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(25));
    }
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}
