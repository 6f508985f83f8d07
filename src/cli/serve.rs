//! `foregate serve`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use arc_swap::ArcSwap;
use clap::Args;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::Global;
use super::source::SourceArgs;
use crate::sources::live::fresh::FreshReads;
use crate::sources::live::{SharedCluster, watch};
use crate::webhook::admission::{Admission, Mode};
use crate::webhook::metrics::Metrics;
use crate::webhook::{routes, server, tls};

#[derive(Args)]
pub struct Serve {
    /// Address for /validate and /mutate, over TLS
    #[arg(long, default_value = "0.0.0.0:8443", value_name = "ADDR", value_parser = address)]
    listen: SocketAddr,
    /// Address for /healthz, /readyz and /metrics, over plain HTTP
    #[arg(long, default_value = "0.0.0.0:8080", value_name = "ADDR", value_parser = address)]
    admin_listen: SocketAddr,
    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE")]
    tls_cert: PathBuf,
    /// The server's private key, in PEM
    #[arg(long, value_name = "FILE")]
    tls_key: PathBuf,
    #[command(flatten)]
    source: SourceArgs,
    /// What to do about findings
    #[arg(long, value_enum, default_value = "enforce")]
    mode: Mode,
    /// The least level that is logged: error, warn, info or debug
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    log_level: LevelFilter,
}

/// Also takes `:8443` and `localhost:8443`, as Go programs do.
fn address(text: &str) -> Result<SocketAddr, String> {
    let full = if text.starts_with(':') { format!("0.0.0.0{text}") } else { text.replace("localhost:", "127.0.0.1:") };
    full.parse().map_err(|_| "expected an address and a port, such as 0.0.0.0:8443".to_owned())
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
        let engine = ArcSwap::from_pointee(global.engine()?);
        let tls = tls::from_files(&self.tls_cert, &self.tls_key)?;
        let cluster = self.source.follow_outside(global).await?;
        let api = if self.source.is_live() { Some(Arc::new(self.source.connect(global).await?)) } else { None };
        if let Some(api) = &api {
            watch::start(api, &cluster);
            tokio::spawn(keep_time(cluster.clone()));
        }
        let reads = api.map(FreshReads::new);
        let admission = Arc::new(Admission {
            engine,
            cluster,
            reads,
            mode: self.mode,
            own_namespace: own_namespace(),
            metrics: Metrics::default(),
        });

        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let bind =
            async |address| TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"));
        let (listener, admin) = (bind(self.listen).await?, bind(self.admin_listen).await?);
        tracing::info!(listen = %listener.local_addr()?, admin = %admin.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
        tokio::spawn(server::serve(admin, None, routes::admin(admission.clone()), std::future::pending()));
        let stop = async {
            tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
            tracing::info!("shutting down");
        };
        server::serve(listener, Some(tls), routes::webhook(admission), stop).await;
        Ok(())
    }
}

/// Rules have no clock, so the picture of the cluster carries the time.
async fn keep_time(cluster: Arc<SharedCluster>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        cluster.update(|cluster| cluster.as_of = jiff::Timestamp::now());
    }
}

fn own_namespace() -> Option<String> {
    let mounted = || std::fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace").ok();
    std::env::var("POD_NAMESPACE").ok().or_else(mounted).map(|name| name.trim().to_owned())
}
