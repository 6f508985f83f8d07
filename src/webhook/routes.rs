//! The HTTP handlers.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures::FutureExt;
use http_body_util::{BodyExt, LengthLimitError, Limited};

use super::admission::Admission;
use super::review::Request;

/// An UPDATE carries two objects of up to 3 MiB.
const BODY_LIMIT: usize = 7 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
enum Hook {
    Validate,
    Mutate,
}

pub fn webhook(admission: Arc<Admission>) -> Router {
    Router::new()
        .route("/validate", post(|State(admission), body| review(Hook::Validate, admission, body)))
        .route("/mutate", post(|State(admission), body| review(Hook::Mutate, admission, body)))
        .with_state(admission)
}

pub fn admin(admission: Arc<Admission>) -> Router {
    Router::new()
        .route("/healthz", get(|| async { "ok\n" }))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
        .with_state(admission)
}

async fn review(hook: Hook, admission: Arc<Admission>, body: Body) -> Response {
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
    let request = match Request::parse(&body) {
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
    match response.to_json(&request.uid) {
        Ok(json) => {
            ([(header::CONTENT_TYPE, header::HeaderValue::from_static("application/json"))], json).into_response()
        }
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}

async fn ready(State(admission): State<Arc<Admission>>) -> (StatusCode, &'static str) {
    if admission.is_ready() {
        (StatusCode::OK, "ok\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "still reading the cluster\n")
    }
}

async fn metrics(State(admission): State<Arc<Admission>>) -> Result<impl IntoResponse, StatusCode> {
    let text = admission.metrics.encode().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
