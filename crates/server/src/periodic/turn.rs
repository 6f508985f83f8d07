//! Lets one replica audit in each interval. A turn is not held, so a replica that dies needs no successor.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::PostParams;

use crate::writes;

/// Whether an audit is due and this replica was the first to say so.
pub async fn take(client: &kube::Client, namespace: &str, name: &str, interval: Duration) -> Result<bool> {
    let leases: kube::Api<Lease> = kube::Api::namespaced(client.clone(), namespace);
    let mut lease = writes::get_or_create(&leases, name).await.context("Lease")?;
    let spec = lease.spec.get_or_insert_default();
    let now = Timestamp::now();
    if spec.renew_time.as_ref().is_some_and(|last| now.duration_since(last.0).unsigned_abs() < interval) {
        return Ok(false);
    }
    spec.renew_time = Some(MicroTime(now));
    spec.holder_identity = std::env::var("HOSTNAME").ok();
    writes::won(leases.replace(name, &PostParams::default(), &lease).await).context("Lease")
}
