//! The Secrets that a workload is waiting for, and what is to make them.

use foregate_cluster::View;
use foregate_model::kinds::needs::needs;
use foregate_model::kinds::workload::Workload;
use foregate_model::{Kind, Object};

use super::conditions::has_succeeded;

/// The makers whose status is read.
pub const MAKERS: [Kind; 3] = [Kind::ExternalSecret, Kind::Certificate, Kind::SealedSecret];

/// The names of the Secrets without which its pods do not start.
pub fn required_by(workload: &Workload) -> Vec<&str> {
    let required = needs(workload, Kind::Secret).into_iter().filter(|need| !need.is_optional);
    let mut names: Vec<&str> = required.map(|need| need.name).collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// The object that is to make a Secret, and has not. Where Secrets cannot be read, its own status tells.
pub fn late_maker<'a>(namespace: &str, name: &str, view: View<'a>) -> Option<&'a Object> {
    let maker = view.maker_of(Kind::Secret, namespace, name)?;
    let secret = view.secrets().get(namespace, name);
    let is_late =
        secret.is_absent() || secret.found().is_none() && !maker.conditions().is_empty() && !has_succeeded(maker);
    if is_late { Some(maker) } else { None }
}
