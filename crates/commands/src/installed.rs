//! The configuration of the Foregate that a cluster runs.

use anyhow::{Context, Result};
use foregate_clients::live::Api;
use foregate_clients::live::api::status;
use foregate_cluster::Cluster;
use foregate_engine::config::Config;
use foregate_manifests::single_value;
use foregate_model::kinds::access::Permission;
use k8s_openapi::api::core::v1::ConfigMap;

const USUAL_NAME: &str = "foregate";
const CONFIG_KEY: &str = "config.yaml";

/// The chart gives one name to the webhook configurations, the ConfigMap, the ClusterRole and its binding.
pub struct Installation {
    pub namespace: String,
    pub name: String,
    pub has_pod_dry_runs: bool,
}

impl Installation {
    /// Only cluster-wide objects are asked, since a tenant could make a ConfigMap of any name.
    pub fn find(cluster: &Cluster) -> Option<Self> {
        let registration = cluster.validating_webhooks().all().find(|each| !each.webhooks.is_empty());
        let name = registration.map_or(USUAL_NAME, |each| &each.metadata.name);
        let hooks = registration.into_iter().flat_map(|each| &each.webhooks);
        let of_service = hooks.filter_map(|hook| hook.client_config.as_ref()?.service.as_ref()).map(|to| &to.namespace);
        let subjects = cluster.cluster_role_bindings().named(name).into_iter().flat_map(|binding| &binding.subjects);
        let namespace = of_service.chain(subjects.map(|account| &account.namespace)).next()?;
        let role = cluster.cluster_roles().named(name);
        Some(Self {
            namespace: namespace.clone(),
            name: name.to_owned(),
            has_pod_dry_runs: role.is_some_and(|role| role.powers.contains(&Permission::CreatePods)),
        })
    }

    /// `None` if it has no ConfigMap.
    pub async fn read_config(&self, api: &Api) -> Result<Option<Config>> {
        let maps: kube::Api<ConfigMap> = kube::Api::namespaced(api.client.clone(), &self.namespace);
        let map = match maps.get(&self.name).await {
            Ok(map) => map,
            Err(error) => match status(&error) {
                Some(404) => return Ok(None),
                Some(403) => anyhow::bail!("it is forbidden"),
                _ => anyhow::bail!(foregate_clients::live::api::describe(&error)),
            },
        };
        let text =
            map.data.and_then(|mut data| data.remove(CONFIG_KEY)).with_context(|| format!("it has no {CONFIG_KEY}"))?;
        let mut config = Config::from_value(single_value(&text)?)?;
        // These name files and proxies of the server's pods.
        config.registries.clear();
        Ok(Some(config))
    }
}
