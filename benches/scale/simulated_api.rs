//! Lists and watches of a generated cluster. A real API server with 150,000 pods would need the whole machine.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures::stream;
use serde_json::{Value, json};

use crate::generate::Size;
use crate::support::control_plane::collection;
use crate::support::manifests::with;

pub struct Api {
    pub kubeconfig: tempfile::NamedTempFile,
    state: Arc<Shared>,
}

struct Shared {
    size: Size,
    changes_per_second: usize,
    /// Each object's JSON, by the last part of its collection's path.
    objects: HashMap<String, Vec<String>>,
    changes: AtomicUsize,
}

impl Api {
    pub fn changes(&self) -> usize {
        self.state.changes.load(Ordering::Relaxed)
    }
}

pub fn start(size: Size, changes_per_second: usize) -> Api {
    let mut objects: HashMap<String, Vec<String>> = HashMap::new();
    size.objects()
        .for_each(|object| objects.entry(last_part(&collection(&object))).or_default().push(object.to_string()));
    let state = Arc::new(Shared { size, changes_per_second, objects, changes: AtomicUsize::new(0) });
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let cluster = json!({"name": "c", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}});
    let kubeconfig = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&kubeconfig, json!({"current-context": "c", "clusters": [cluster], "contexts": [{"name": "c", "context": {"cluster": "c"}}]}).to_string()).unwrap();
    let router = axum::Router::new().fallback(answer).with_state(state.clone());
    std::thread::spawn(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await })
    });
    Api { kubeconfig, state }
}

fn last_part(path: &str) -> String {
    path.rsplit('/').next().unwrap().to_owned()
}

async fn answer(State(state): State<Arc<Shared>>, uri: Uri) -> Response {
    let query: HashMap<&str, &str> =
        uri.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('=')).collect();
    let (resource, number) = (last_part(uri.path()), |key| query.get(key).and_then(|text| text.parse::<usize>().ok()));
    if resource == "version" {
        return json!({"gitVersion": "v1.34.3"}).to_string().into_response();
    } else if uri.path() == format!("/apis/{resource}") {
        return (StatusCode::NOT_FOUND, json!({"status": "Failure", "code": 404}).to_string()).into_response();
    } else if query.contains_key("watch") && resource == "pods" {
        return churn(state).into_response();
    } else if query.contains_key("watch") {
        return Body::from_stream(stream::pending::<Result<String, Infallible>>()).into_response();
    }
    let all = state.objects.get(&resource).map_or(&[][..], Vec::as_slice);
    let start = number("continue").unwrap_or(0);
    let end = number("limit").map_or(all.len(), |limit| all.len().min(start + limit));
    let metadata =
        json!({"resourceVersion": "1", "continue": if end < all.len() { end.to_string() } else { String::new() }});
    format!(r#"{{"metadata":{metadata},"items":[{}]}}"#, all[start..end].join(",")).into_response()
}

/// Replaces pods all over the cluster. A deletion and a creation are a change each.
fn churn(state: Arc<Shared>) -> Body {
    let ticks = tokio::time::interval(Duration::from_secs(2) / u32::try_from(state.changes_per_second).unwrap());
    let event = |change: &str, pod: Value| {
        format!("{{\"type\":\"{change}\",\"object\":{}}}\n", with(pod, json!({"metadata": {"resourceVersion": "2"}})))
    };
    Body::from_stream(stream::unfold((state, ticks), move |(state, mut ticks)| async move {
        ticks.tick().await;
        let turn = state.changes.fetch_add(2, Ordering::Relaxed) / 2;
        let (index, generation) = (turn * 7919 % state.size.pods, turn / state.size.pods);
        let lines = event("DELETED", state.size.pod(index, generation))
            + &event("ADDED", state.size.pod(index, generation + 1));
        Some((Ok::<_, Infallible>(lines), (state, ticks)))
    }))
}
