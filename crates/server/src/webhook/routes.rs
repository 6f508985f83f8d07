//! The HTTP handlers.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures::FutureExt;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::sync::Semaphore;

use super::access::Access;
use super::admission::{Admission, LARGE};
use super::registration;
use super::request::Request;
use super::tls::Tls;

/// An UPDATE carries two objects of up to 3 MiB.
const BODY_LIMIT: usize = 7 << 20;
/// A body up to this size is read at once. Larger ones share a budget, so that many cannot exhaust memory.
const SMALL_BODY: u64 = 64 << 10;
static LARGE_BODIES: Semaphore = Semaphore::const_new(28 << 20);
const BUDGET_WAIT: Duration = Duration::from_secs(1);
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Hook {
    Validate,
    Mutate,
}

/// What the handlers share.
pub struct Shared {
    pub admission: Arc<Admission>,
    pub access: Arc<Access>,
    pub tls: Arc<Tls>,
    /// That of this installation's Service.
    pub name: String,
    /// The process has been told to stop, and still answers while its traffic moves away.
    pub is_leaving: AtomicBool,
}

pub fn webhook(shared: Arc<Shared>) -> Router {
    let mut router = Router::new();
    for (path, hook) in [("/validate", Hook::Validate), ("/mutate", Hook::Mutate)] {
        let plain = post(move |State(shared), body| answer(hook, None, shared, body));
        let with_secret = post(move |State(shared), Path(secret), body| answer(hook, Some(secret), shared, body));
        router = router.route(path, plain).route(&format!("{path}/{{secret}}"), with_secret);
    }
    router.fallback(not_found).with_state(shared)
}

/// The API server calls `/` while a webhook has no path.
async fn not_found(State(shared): State<Arc<Shared>>) -> StatusCode {
    shared.access.refusals.notify_one();
    StatusCode::NOT_FOUND
}

pub fn admin(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(shared)
}

async fn answer(hook: Hook, secret: Option<String>, shared: Arc<Shared>, body: Body) -> Response {
    if !shared.access.allows(secret.as_deref()) {
        shared.access.refusals.notify_one();
        return (StatusCode::FORBIDDEN, "reviews are answered only on the path in the webhook configuration\n")
            .into_response();
    }
    let mut response = review(hook, &shared.admission, body).await;
    // Closing an idle connection later could cross a review, which the API server would not send again.
    if shared.is_leaving.load(Ordering::Relaxed) {
        response.headers_mut().insert(header::CONNECTION, header::HeaderValue::from_static("close"));
    }
    response
}

async fn review(hook: Hook, admission: &Admission, body: Body) -> Response {
    let size = body.size_hint().upper().unwrap_or(u64::MAX).min(BODY_LIMIT as u64);
    let _share = match size {
        ..=SMALL_BODY => None,
        _ => match tokio::time::timeout(BUDGET_WAIT, LARGE_BODIES.acquire_many(size as u32)).await {
            Ok(share) => Some(share),
            Err(_) => {
                return (StatusCode::SERVICE_UNAVAILABLE, "large reviews are over their shared limit of 28 MiB\n")
                    .into_response();
            }
        },
    };
    let body = match tokio::time::timeout(BODY_TIMEOUT, Limited::new(body, BODY_LIMIT).collect()).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            return (StatusCode::PAYLOAD_TOO_LARGE, "the body is over the limit of 7 MiB\n").into_response();
        }
        Ok(Err(error)) => {
            return (StatusCode::BAD_REQUEST, format!("the body could not be read: {error}\n")).into_response();
        }
        Err(_) => {
            return (StatusCode::REQUEST_TIMEOUT, "the body did not arrive within the limit of 10 s\n").into_response();
        }
    };
    let arrived = Instant::now();
    let request = match Request::parse(&body, matches!(hook, Hook::Validate) && body.len() <= LARGE) {
        Ok(request) => request,
        Err(why) => return (StatusCode::BAD_REQUEST, format!("not an AdmissionReview: {why}\n")).into_response(),
    };
    let decision = async {
        match hook {
            Hook::Validate => admission.validate(&request, arrived).await,
            Hook::Mutate => admission.mutate(&request, arrived).await,
        }
    };
    let response = AssertUnwindSafe(decision)
        .catch_unwind()
        .await
        .unwrap_or_else(|_| admission.trouble("panic", "the object was not checked: Foregate crashed"));
    let (latency, called) = match hook {
        Hook::Validate => (&admission.metrics.validate_latency, &admission.metrics.validate_called),
        Hook::Mutate => (&admission.metrics.mutate_latency, &admission.metrics.mutate_called),
    };
    latency.observe(arrived.elapsed());
    called.set(jiff::Timestamp::now().as_second());
    match response.to_json(&request.uid) {
        Ok(json) => {
            ([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], json).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

async fn ready(State(shared): State<Arc<Shared>>) -> (StatusCode, &'static str) {
    let why_not = match shared.as_ref() {
        Shared { is_leaving, .. } if is_leaving.load(Ordering::Relaxed) => "shutting down\n",
        Shared { tls, .. } if tls.expires().is_none() => "there is no certificate yet\n",
        Shared { admission, .. } if !admission.is_ready() => "still reading the cluster\n",
        _ => return (StatusCode::OK, "ok\n"),
    };
    (StatusCode::SERVICE_UNAVAILABLE, why_not)
}

async fn metrics(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, StatusCode> {
    let Admission { metrics, cluster, engine, reads, .. } = shared.admission.as_ref();
    let registrations = reads.as_ref().map(|_| registration::of(&shared.name, &cluster.current(), &shared.tls));
    metrics.observe_rollout(&engine.load().config, &registrations.unwrap_or_default());
    let text =
        metrics.encode(&cluster.current(), shared.tls.expires()).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
