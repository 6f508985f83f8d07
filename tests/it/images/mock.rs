//! A registry on loopback that has one image under every name, and misbehaves as a test tells it to.

use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{self, Response};
use tokio::sync::watch;

use crate::support::registry::{Image, digest};

pub struct Request {
    pub method: String,
    /// With its query.
    pub path: String,
    pub host: String,
    pub authorization: String,
    pub body: String,
}

pub struct Mock {
    pub host: String,
    pub served: Arc<Mutex<Image>>,
    /// While it is true, requests are logged and get no answer.
    pub stall: watch::Sender<bool>,
    log: Arc<Mutex<Vec<String>>>,
    _runtime: tokio::runtime::Runtime,
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response<Body> {
    let head =
        headers.iter().fold(Response::builder().status(status), |head, (name, value)| head.header(*name, *value));
    head.body(body.into()).unwrap()
}

impl Mock {
    /// `intercept` may answer in the registry's place.
    pub fn serving(
        image: Image,
        intercept: impl Fn(&Request) -> Option<Response<Body>> + Send + Sync + 'static,
    ) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let (served, stall, log) =
            (Arc::new(Mutex::new(image)), watch::Sender::new(false), Arc::<Mutex<Vec<_>>>::default());
        let shared = Arc::new((served.clone(), stall.clone(), log.clone(), intercept));
        let answer = move |request: http::Request<Body>| {
            let shared = shared.clone();
            async move {
                let ((served, stall, log, intercept), request) = (&*shared, read(request).await);
                let line = format!("{} {} {}", request.method, request.path, request.authorization);
                // Whether a ping is sent depends on how busy the machine is.
                if request.path != "/v2/" {
                    log.lock().unwrap().push(line.trim_end().to_owned());
                }
                drop(stall.subscribe().wait_for(|is_stalled| !is_stalled).await);
                intercept(&request).unwrap_or_else(|| content(&served.lock().unwrap(), &request.path))
            }
        };
        runtime.spawn(async { axum::serve(listener, axum::Router::new().fallback(answer)).await });
        Self { host, served, stall, log, _runtime: runtime }
    }

    pub fn image(&self, name: &str) -> String {
        format!("{}/{name}", self.host)
    }

    /// Each as `METHOD PATH AUTHORIZATION`.
    pub fn requests(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    pub fn forget_requests(&self) {
        self.log.lock().unwrap().clear();
    }
}

async fn read(request: http::Request<Body>) -> Request {
    let (head, body) = request.into_parts();
    let header = |name| head.headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
    Request {
        method: head.method.to_string(),
        path: head.uri.to_string(),
        host: header("host"),
        authorization: header("authorization"),
        body: String::from_utf8_lossy(&axum::body::to_bytes(body, 1 << 20).await.unwrap()).into_owned(),
    }
}

fn content(image: &Image, path: &str) -> Response<Body> {
    let (name, manifests) = (path.rsplit('/').next().unwrap(), image.manifests.iter().map(|(_, bytes)| bytes));
    let by_tag = manifests.clone().next_back().filter(|_| path.contains("/manifests/") && !name.contains(':'));
    match by_tag.or(manifests.chain(&image.blobs).find(|bytes| digest(bytes) == name)) {
        Some(bytes) => reply(200, &[("docker-content-digest", &digest(bytes))], bytes.clone()),
        None => reply(404, &[], ""),
    }
}
