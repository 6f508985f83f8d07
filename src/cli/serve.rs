//! `foregate serve`.

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use arc_swap::ArcSwap;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::Global;
use super::certificates::CertificateArgs;
use super::source::SourceArgs;
use crate::cluster::ailing::Ailing;
use crate::engine::Engine;
use crate::engine::config::{Config, Mode};
use crate::server::listen::Address;
use crate::server::periodic::Auditor;
use crate::server::reload;
use crate::server::webhook::access::Access;
use crate::server::webhook::admission::Admission;
use crate::server::webhook::images::Images;
use crate::server::webhook::metrics::Metrics;
use crate::server::webhook::{routes, server};
use crate::sources::live::fresh::FreshReads;
use crate::sources::live::pull_secrets::LivePullSecrets;
use crate::sources::live::{Api, watch};

#[derive(Args)]
pub struct Serve {
    /// Address for /validate and /mutate, over TLS; a port alone listens on IPv4 and IPv6
    #[arg(long, default_value = ":8443", value_name = "ADDR")]
    listen: Address,
    /// Address for /healthz, /readyz and /metrics, over plain HTTP
    #[arg(long, default_value = ":8080", value_name = "ADDR")]
    admin_listen: Address,
    #[command(flatten)]
    source: SourceArgs,
    /// What to do about findings, outside the configuration's scopes [default: its `mode`, or enforce]
    #[arg(long, value_parser = mode())]
    mode: Option<Mode>,
    /// The least level that is logged: error, warn, info or debug
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
    /// The name of this installation's Service and webhook configurations
    #[arg(long, default_value = "foregate")]
    name: String,
    /// Audit the cluster this often, such as 10m, and write Events and reports
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    audit_interval: Option<Duration>,
    /// With --images, log in to registries with the pods' pull Secrets
    #[arg(long)]
    pull_secrets: bool,
    /// Settle what an unknown mutating webhook may cure by a dry run of the Pod; needs `create` on pods
    #[arg(long)]
    dry_run_pods: bool,
    /// How long to go on answering after SIGTERM, while traffic moves to other replicas
    #[arg(long, default_value = "0s", value_name = "DURATION", value_parser = duration)]
    shutdown_delay: Duration,
    #[command(flatten)]
    certificates: CertificateArgs,
}

fn mode() -> impl TypedValueParser<Value = Mode> {
    let names = PossibleValuesParser::new([Mode::Enforce.name(), Mode::Warn.name()]);
    names.map(|name| if name == Mode::Warn.name() { Mode::Warn } else { Mode::Enforce })
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let signed = text.parse::<jiff::SignedDuration>().ok();
    signed.and_then(|signed| signed.try_into().ok()).ok_or("expected a duration such as 30s, 10m or 1h")
}

impl Serve {
    pub fn run(&self, global: &Global) -> Result<ExitCode> {
        // Only our own events: the client libraries log bodies that they cannot parse, and those may hold secrets.
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), self.log_level);
        tracing_subscriber::registry()
            .with(tracing_subscriber::fmt::layer().json().flatten_event(true).with_writer(std::io::stderr))
            .with(ours)
            .init();
        tokio::runtime::Runtime::new().context("cannot start the runtime")?.block_on(self.serve(global))?;
        Ok(ExitCode::SUCCESS)
    }

    async fn serve(&self, global: &Global) -> Result<()> {
        ensure!(
            !self.pull_secrets || global.images && self.source.is_live(),
            "--pull-secrets needs --images and a live cluster"
        );
        ensure!(!self.dry_run_pods || self.source.is_live(), "--dry-run-pods needs a live cluster");
        let cluster = self.source.follow_outside(global).await?;
        let api = if self.source.is_live() {
            Some(Arc::new(self.source.connect_telling(global, |why| tracing::warn!("{why}")).await?))
        } else {
            None
        };
        let secrets = api.clone().filter(|_| self.pull_secrets).map(LivePullSecrets::new);
        let admission = Arc::new(Admission {
            engine: ArcSwap::from_pointee(engine(Config::default(), self.mode, self.dry_run_pods)),
            cluster,
            reads: api.clone().map(FreshReads::new),
            images: global.images.then(|| Images::new(secrets)).transpose()?,
            dry_run_api: api.clone().filter(|_| self.dry_run_pods),
            own_namespace: own_namespace(),
            metrics: Metrics::default(),
        });
        follow_config(global, self.mode, admission.clone())?;
        if global.images && admission.engine.load().config.registries.is_empty() {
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

        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let (listener, admin) = (self.listen.bind()?, self.admin_listen.bind()?);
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
            admission.cluster.update(|cluster| cluster.ailing = Ailing::unwanted());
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
    Engine::new(config).for_tenants().with_pod_dry_runs(has_pod_dry_runs)
}

fn follow_config(global: &Global, mode: Option<Mode>, admission: Arc<Admission>) -> Result<()> {
    let Some(path) = global.config.clone() else { return Ok(()) };
    reload::follow(vec![path.clone()], admission.metrics.reloads("config"), move || {
        let config = super::read_config(&path)?;
        admission.images.iter().try_for_each(|images| images.configure(&config.registries))?;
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
            unknown.difference(&told).for_each(|mutator| tracing::warn!("{}", mutator.explanation()));
            admission.metrics.observe_mutators(&unknown);
            told = unknown;
        }
    }
}

fn own_namespace() -> Option<String> {
    let mounted = || std::fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace").ok();
    std::env::var("POD_NAMESPACE").ok().or_else(mounted).map(|name| name.trim().to_owned())
}
