//! Shows whether a watch is alive. kube's watcher resumes in silence, so this looks at the requests beneath it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{Request, Response};
use futures::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use kube::client::Body;
use parking_lot::Mutex;
use tower::BoxError;

/// The API server ends each watch after this many seconds. An end on time shows that nothing was held back.
pub const WATCH_SECONDS: u32 = 30;
/// The watch that follows a failed one is this short, so that its proof comes soon.
const PROOF_SECONDS: u32 = 2;
/// As in client-go, a watch that ends sooner has failed, and is backed off from.
const SHORTEST_WATCH: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Signs {
    /// When anything last came.
    pub heard: Instant,
    /// When the last watch that ran to its end began.
    pub proven_since: Option<Instant>,
    last_was_whole: bool,
}

#[derive(Clone)]
pub struct Heartbeat(Arc<Mutex<Signs>>);

impl Heartbeat {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(Signs { heard: Instant::now(), proven_since: None, last_was_whole: true })))
    }

    pub fn signs(&self) -> Signs {
        *self.0.lock()
    }

    /// A client whose watches give their signs of life to this pulse.
    pub fn client(&self, inner: &kube::Client) -> kube::Client {
        let heartbeat = self.clone();
        let inner = inner.clone();
        kube::Client::new(tower::service_fn(move |request| heartbeat.clone().send(inner.clone(), request)), "")
    }

    async fn send(
        self,
        client: kube::Client,
        mut request: Request<Body>,
    ) -> Result<Response<axum::body::Body>, BoxError> {
        let uri = request.uri().to_string();
        let usual = format!("timeoutSeconds={WATCH_SECONDS}");
        let is_watch = uri.contains(&usual);
        if is_watch && !std::mem::take(&mut self.0.lock().last_was_whole) {
            *request.uri_mut() = uri.replace(&usual, &format!("timeoutSeconds={PROOF_SECONDS}")).parse()?;
        }
        let started = Instant::now();
        let response = client.send(request).await?;
        if !is_watch || !response.status().is_success() {
            return Ok(response.map(axum::body::Body::new));
        }
        Ok(response.map(|body| {
            let frames = stream::unfold(Some((body, self)), move |state| async move {
                let (mut body, heartbeat) = state?;
                let failed = |why: String| Some((Err(BoxError::from(why)), None));
                match body.frame().await {
                    Some(Ok(frame)) => {
                        heartbeat.0.lock().heard = Instant::now();
                        Some((Ok(frame), Some((body, heartbeat))))
                    }
                    // In its own words, since the watcher passes over a timeout or a cut.
                    Some(Err(error)) => failed(format!("the watch broke: {}", super::api::describe(&error))),
                    None if started.elapsed() < SHORTEST_WATCH => failed("the watch was closed at once".to_owned()),
                    None => {
                        *heartbeat.0.lock() =
                            Signs { heard: Instant::now(), proven_since: Some(started), last_was_whole: true };
                        None
                    }
                }
            });
            axum::body::Body::new(StreamBody::new(frames.fuse()))
        }))
    }
}
