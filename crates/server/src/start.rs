//! Starts the server, and stops it at a signal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use foregate_clients::live::fresh::FreshReads;
use foregate_clients::live::pull_secrets::LivePullSecrets;
use foregate_clients::live::{Api, SharedCluster, watch};
use foregate_cluster::Cluster;
use foregate_cluster::unhealthy::UnhealthyPods;
use foregate_engine::Engine;
use foregate_engine::config::{Config, Mode};
use tokio::signal::unix::{SignalKind, signal};

use crate::certificates::start::CertificateOptions;
use crate::listen::Address;
use crate::periodic::Auditor;
use crate::reload;
use crate::webhook::access::Access;
use crate::webhook::admission::Admission;
use crate::webhook::images::Images;
use crate::webhook::metrics::Metrics;
use crate::webhook::{routes, server};

pub struct Server {
    pub listen: Address,
    pub admin_listen: Address,
    /// It wins over the configuration's.
    pub mode: Option<Mode>,
    /// Of the installation's Service and webhook configurations.
    pub name: String,
    pub audit_interval: Option<Duration>,
    /// Whether registries are asked.
    pub images: bool,
    pub pull_secrets: bool,
    pub dry_run_pods: bool,
    pub shutdown_delay: Duration,
    pub certificates: CertificateOptions,
    pub config: Option<PathBuf>,
    pub read_config: fn(&Path) -> Result<Config>,
}

impl Server {
    /// `api` is `None` for a cluster that files describe. `read_outside` gives the cluster what no API server has.
    pub async fn run(
        &self,
        api: Option<Arc<Api>>,
        read_outside: impl AsyncFnOnce(Arc<SharedCluster>) -> Result<()>,
    ) -> Result<()> {
        let secrets = api.clone().filter(|_| self.pull_secrets).map(LivePullSecrets::new);
        let admission = Arc::new(Admission {
            engine: ArcSwap::from_pointee(engine(Config::default(), self.mode, self.dry_run_pods)),
            cluster: Arc::new(SharedCluster::new(Cluster::default())),
            reads: api.clone().map(FreshReads::new),
            images: if self.images { Some(Images::new(secrets)?) } else { None },
            dry_run_api: api.clone().filter(|_| self.dry_run_pods),
            own_namespace: own_namespace(),
            metrics: Metrics::default(),
        });
        follow_config(self, admission.clone())?;
        read_outside(admission.cluster.clone()).await?;
        if self.images && admission.engine.load().config.registries.is_empty() {
            tracing::warn!("--images looks at no image until the configuration lists its registries");
        }
        let access = Arc::new(Access::default());
        let tls = self.certificates.start(&self.name, api.as_deref(), &admission, access.clone())?;
        self.start_audits(api.clone(), &admission)?;
        if let Some(api) = &api {
            watch::start(api, &admission.cluster);
        }
        tokio::spawn(keep_time(admission.clone()));
        tokio::spawn(tell_of_unknown_mutators(admission.clone()));
        let shared = Arc::new(routes::Shared {
            admission,
            access,
            tls: tls.clone(),
            name: self.name.clone(),
            is_leaving: false.into(),
        });

        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let listener = self.listen.bind()?;
        let admin = self.admin_listen.bind()?;
        tracing::info!(listen = %listener.local_addr()?, admin = %admin.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
        tokio::spawn(server::serve(admin, None, routes::admin(shared.clone()), std::future::pending()));
        let stop = async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            tracing::info!("shutting down");
            shared.is_leaving.store(true, Ordering::Relaxed);
            tokio::time::sleep(self.shutdown_delay).await;
        };
        server::serve(listener, Some(tls), routes::webhook(shared.clone()), stop).await;
        Ok(())
    }

    fn start_audits(&self, api: Option<Arc<Api>>, admission: &Arc<Admission>) -> Result<()> {
        let Some(interval) = self.audit_interval.filter(|interval| !interval.is_zero()) else {
            admission.cluster.update(|cluster| cluster.unhealthy = UnhealthyPods::unwanted());
            return Ok(());
        };
        let (api, namespace) = api
            .zip(admission.own_namespace.clone())
            .context("--audit-interval needs a live cluster and POD_NAMESPACE")?;
        let lease = format!("{}-audit", self.name);
        tokio::spawn(Auditor { api, admission: admission.clone(), namespace, lease, interval }.run());
        Ok(())
    }
}

fn engine(mut config: Config, mode: Option<Mode>, has_pod_dry_runs: bool) -> Engine {
    config.mode = mode.unwrap_or(config.mode);
    Engine::new(config).for_tenants().on_one_core().with_pod_dry_runs(has_pod_dry_runs)
}

fn follow_config(server: &Server, admission: Arc<Admission>) -> Result<()> {
    let Some(path) = server.config.clone() else { return Ok(()) };
    let mode = server.mode;
    let read_config = server.read_config;
    reload::follow(vec![path.clone()], admission.metrics.reloads("config"), move || {
        let config = read_config(&path)?;
        admission.images.iter().try_for_each(|images| images.configure(&config.registries))?;
        admission.cluster.update(|cluster| cluster.kinds = config.kinds.clone());
        admission.engine.store(Arc::new(engine(config, mode, admission.dry_run_api.is_some())));
        Ok(())
    })
}

/// Rules have no clock, so the picture of the cluster carries the time.
async fn keep_time(admission: Arc<Admission>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        admission.cluster.update(|cluster| cluster.as_of = jiff::Timestamp::now());
        admission.metrics.observe_cache(&admission.cluster.current());
    }
}

/// Keeps their metric current. Logs each once, and again if it goes and comes back.
async fn tell_of_unknown_mutators(admission: Arc<Admission>) {
    let mut told = BTreeSet::new();
    loop {
        tokio::time::sleep(Duration::from_secs(2)).await;
        let unknown = admission.engine.load().weakening_mutators(&admission.cluster.current());
        if unknown != told {
            for mutator in unknown.difference(&told) {
                tracing::warn!("{}", mutator.explanation());
            }
            admission.metrics.observe_mutators(&unknown);
            told = unknown;
        }
    }
}

fn own_namespace() -> Option<String> {
    let mounted = || std::fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace").ok();
    std::env::var("POD_NAMESPACE").ok().or_else(mounted).map(|name| name.trim().to_owned())
}
