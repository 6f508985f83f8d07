//! The paths on which reviews are answered.
//!
//! A review tells of the namespace that it names, so only the API server may ask for one. Where it presents no client
//! certificate, it is known by a secret in the path, which it has from the webhook configurations.

use foregate_model::values::digest::digest;
use parking_lot::Mutex;
use tokio::sync::Notify;

/// Until it is told otherwise, it allows the plain paths and knows no secret.
#[derive(Default)]
pub struct Access {
    paths: Mutex<Paths>,
    /// Is notified of each refused call, since the webhook configurations may just have changed.
    pub refusals: Notify,
}

#[derive(Default)]
struct Paths {
    /// Digests are compared, so that the time of a comparison tells nothing of the secret.
    secret_digest: Option<String>,
    are_plain_closed: bool,
}

impl Access {
    pub(crate) fn set_secret(&self, secret: &str) {
        self.paths.lock().secret_digest = Some(digest(secret));
    }

    /// For `/validate` and `/mutate`.
    pub(crate) fn set_plain_closed(&self, are_closed: bool) {
        let was_closed = std::mem::replace(&mut self.paths.lock().are_plain_closed, are_closed);
        if are_closed != was_closed {
            tracing::info!(plain_paths = if are_closed { "closed" } else { "open" }, "changed who may ask for reviews");
        }
    }

    /// `secret` is what follows `/validate/` or `/mutate/`.
    pub fn allows(&self, secret: Option<&str>) -> bool {
        match secret.map(digest) {
            None => !self.paths.lock().are_plain_closed,
            given => self.paths.lock().secret_digest == given,
        }
    }
}
