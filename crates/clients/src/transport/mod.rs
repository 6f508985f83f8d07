//! Connections to the API server and to registries: proxies, and which certificates are believed.

mod no_proxy;
pub(crate) mod proxy;
pub(crate) mod route;
pub(crate) mod trust;

use std::error::Error;

/// The innermost cause, which says most.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}
