//! Stands between Foregate and the real API server, to break the connection in the ways that networks do.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::ControlPlane;
use super::control_plane::TOKEN;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Passed,
    /// The connection stays open, and nothing more comes.
    Stalled,
    /// The connection is closed without an answer.
    Cut,
    /// An empty answer with this status.
    Answered(u16),
    /// A watch is told that its resource version is too old.
    Expired,
}

/// Is given a path with its query: for each request, and again for each piece of a watch.
type Policy = Arc<dyn Fn(&str) -> Fate + Send + Sync>;

pub struct ApiProxy {
    pub kubeconfig: String,
    shared: Arc<Shared>,
}

struct Shared {
    upstream: String,
    client: ureq::Agent,
    policy: Mutex<Policy>,
    paths: Mutex<Vec<String>>,
    open: Mutex<Vec<std::sync::Weak<TcpStream>>>,
    listed_bytes: AtomicUsize,
}

pub fn is_watch(path: &str) -> bool {
    path.contains("watch=true")
}

impl ApiProxy {
    pub fn start(plane: &ControlPlane) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "proxy",
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{address}")}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy"}}],
        });
        let shared = Arc::new(Shared {
            upstream: plane.url.clone(),
            client: plane.identity.client(),
            policy: Mutex::new(Arc::new(|_| Fate::Passed)),
            paths: Mutex::default(),
            open: Mutex::default(),
            listed_bytes: AtomicUsize::new(0),
        });
        let serving = shared.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().map(Arc::new) {
                let shared = serving.clone();
                std::thread::spawn(move || shared.serve(&stream));
            }
        });
        Self { kubeconfig: plane.file(&format!("proxy-{}.kubeconfig", address.port()), &config.to_string()), shared }
    }

    /// Gives a fate to the paths that match, and passes the others.
    pub fn treat(&self, fate: Fate, matches: impl Fn(&str) -> bool + Send + Sync + 'static) {
        *self.shared.policy.lock().unwrap() = Arc::new(move |path| if matches(path) { fate } else { Fate::Passed });
    }

    pub fn heal(&self) {
        self.treat(Fate::Passed, |_| true);
    }

    pub fn cut_open_connections(&self) {
        for stream in self.shared.open.lock().unwrap().drain(..).filter_map(|stream| stream.upgrade()) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    /// What was asked for since the last call.
    pub fn take_paths(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.paths.lock().unwrap())
    }

    /// The size of all answers but those to watches, since the last call.
    pub fn take_listed_bytes(&self) -> usize {
        self.shared.listed_bytes.swap(0, Ordering::SeqCst)
    }
}

impl Shared {
    fn fate(&self, path: &str) -> Fate {
        let policy = self.policy.lock().unwrap().clone();
        policy(path)
    }

    /// Foregate only reads, so every request is a GET.
    fn serve(&self, connection: &Arc<TcpStream>) -> Option<()> {
        let mut stream = connection.as_ref();
        stream.set_nodelay(true).ok()?;
        self.open.lock().unwrap().push(Arc::downgrade(connection));
        let head: Vec<String> =
            BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let path = head.first()?.split(' ').nth(1)?;
        self.paths.lock().unwrap().push(path.to_owned());
        let begin = |mut stream: &TcpStream, status: u16| {
            let headers = "connection: close\r\ncontent-type: application/json\r\ntransfer-encoding: chunked";
            stream.write_all(format!("HTTP/1.1 {status} -\r\n{headers}\r\n\r\n").as_bytes()).ok()
        };
        let stall = |mut stream: &TcpStream| stream.read(&mut [0]).ok().map(drop);
        match self.fate(path) {
            Fate::Passed => {}
            Fate::Stalled => return stall(stream),
            Fate::Cut => return None,
            Fate::Expired => {
                let status = json!({"kind": "Status", "status": "Failure", "reason": "Expired", "code": 410});
                let event = format!("{}\n", json!({"type": "ERROR", "object": status}));
                begin(stream, 200)?;
                return stream.write_all(format!("{:x}\r\n{event}\r\n0\r\n\r\n", event.len()).as_bytes()).ok();
            }
            Fate::Answered(status) => return begin(stream, status).and_then(|()| stream.write_all(b"0\r\n\r\n").ok()),
        }
        let accepted = head.iter().find_map(|line| line.strip_prefix("accept: ")).unwrap_or("application/json");
        let request = self.client.get(format!("{}{path}", self.upstream)).header("accept", accepted);
        let response = request.header("authorization", format!("Bearer {TOKEN}")).call().ok()?;
        begin(stream, response.status().as_u16())?;
        let (mut body, mut piece) = (response.into_body().into_reader(), vec![0; 1 << 16]);
        loop {
            let size = body.read(&mut piece).ok()?;
            if !is_watch(path) {
                self.listed_bytes.fetch_add(size, Ordering::SeqCst);
            } else if self.fate(path) == Fate::Stalled {
                return stall(stream);
            }
            stream.write_all(&[format!("{size:x}\r\n").as_bytes(), &piece[..size], b"\r\n"].concat()).ok()?;
            if size == 0 {
                return Some(());
            }
        }
    }
}
