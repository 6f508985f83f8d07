//! Accepts connections, and drains them on shutdown.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::Router;
use axum::http::{StatusCode, header};
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use super::tls::Tls;

const CONNECTION_LIMIT: usize = 500;
/// This many more connections are told of the limit. Any beyond them are closed at once.
const REFUSAL_LIMIT: usize = 100;
const STREAM_LIMIT: u32 = 32;
/// How long a client may take over its handshake, and then over its first request's headers.
const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// Longer than the 90 s after which the API server closes an idle connection itself, so that no close crosses a review.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const DRAIN_TIMEOUT: Duration = Duration::from_secs(10);

/// Serves until `stop` completes, then finishes the requests that are under way.
pub async fn serve(listener: TcpListener, tls: Option<Arc<Tls>>, router: Router, stop: impl Future<Output = ()>) {
    let graceful = GracefulShutdown::new();
    let places = Arc::new(Semaphore::new(CONNECTION_LIMIT));
    let refusals = Arc::new(Semaphore::new(REFUSAL_LIMIT));
    let refusing = Router::new().fallback(|| async {
        (
            StatusCode::SERVICE_UNAVAILABLE,
            [(header::CONNECTION, "close")],
            format!("over the limit of {CONNECTION_LIMIT} connections\n"),
        )
    });
    let mut stop = std::pin::pin!(stop);
    loop {
        let stream = tokio::select! {
            () = &mut stop => break,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                }
            },
        };
        let _ = stream.set_nodelay(true);
        let admitted = places.clone().try_acquire_owned().map(|place| (place, router.clone()));
        let Ok((place, router)) =
            admitted.or_else(|_| refusals.clone().try_acquire_owned().map(|place| (place, refusing.clone())))
        else {
            continue;
        };
        let tls = tls.clone();
        let watcher = graceful.watcher();
        tokio::spawn(async move {
            let _place = place;
            let Some(tls) = tls else { return converse(stream, router, watcher).await };
            match tokio::time::timeout(CLIENT_TIMEOUT, tls.accept(stream)).await {
                Ok(Ok(stream)) => converse(stream, router, watcher).await,
                Ok(Err(error)) => tracing::warn!(%error, "TLS handshake failed"),
                Err(_) => tracing::debug!("TLS handshake timed out"),
            }
        });
    }
    drop(listener);
    if tokio::time::timeout(DRAIN_TIMEOUT, graceful.shutdown()).await.is_err() {
        tracing::warn!("connections were still open at shutdown");
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static, router: Router, watcher: Watcher) {
    let mut http = Builder::new(TokioExecutor::new());
    http.http1().header_read_timeout(None).max_buf_size(128 << 10);
    http.http2().max_concurrent_streams(STREAM_LIMIT).initial_connection_window_size(256 << 10);
    let routes = TowerToHyperService::new(router);
    let was_asked = AtomicBool::new(false);
    let service = service_fn(|request| {
        was_asked.store(true, Ordering::Relaxed);
        routes.call(request)
    });
    // One watchdog covers every way of being slow, in either version of HTTP.
    let goes_silent = async {
        tokio::time::sleep(CLIENT_TIMEOUT).await;
        while was_asked.swap(false, Ordering::Relaxed) {
            tokio::time::sleep(IDLE_TIMEOUT).await;
        }
    };
    tokio::select! {
        ended = watcher.watch(http.serve_connection(TokioIo::new(stream), service)) => drop(ended.map_err(|error| tracing::debug!(%error, "connection ended"))),
        () = goes_silent => tracing::debug!("closed a silent connection"),
    }
}
