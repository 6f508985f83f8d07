//! Finds and runs programs.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

static FETCHED: LazyLock<PathBuf> = LazyLock::new(|| fetch(None));

fn fetch(minor: Option<u32>) -> PathBuf {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/fetch.py");
    let fetch = run(Command::new("python3").arg(script).args(minor.map(|minor| minor.to_string())), "");
    assert_eq!(
        fetch.code, 0,
        "cannot fetch the Kubernetes programs; set KUBEBUILDER_ASSETS to use your own\n{}",
        fetch.stderr
    );
    fetch.stdout.trim().into()
}

/// The minor version of the programs that `fetch.py` pins.
pub const PINNED_MINOR: u32 = 34;

/// That of one minor version, whatever `KUBEBUILDER_ASSETS` holds.
pub fn api_server_of(minor: u32) -> PathBuf {
    let folder = if minor == PINNED_MINOR { FETCHED.clone() } else { fetch(Some(minor)) };
    folder.join("kube-apiserver")
}

/// A program from `KUBEBUILDER_ASSETS` or, if it is not there, the pinned one.
pub fn tool(name: &str) -> PathBuf {
    let own = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    assert!(own.as_ref().is_none_or(|folder| folder.is_dir()), "KUBEBUILDER_ASSETS is not a directory: {own:?}");
    own.map(|folder| folder.join(name)).filter(|path| path.exists()).unwrap_or_else(|| FETCHED.join(name))
}

/// A program from Debian, given the arguments of `tests/tools/unpack.sh`.
pub fn unpacked(arguments: &[&str]) -> PathBuf {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/unpack.sh");
    run(Command::new(script).args(arguments), "").ok().stdout.trim().into()
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Succeeded without a word from Foregate.
    #[track_caller]
    pub fn accepted(self) -> Self {
        assert!(!self.stderr.contains("foregate"), "{}", self.stderr);
        self.ok()
    }

    #[track_caller]
    pub fn warned(self, parts: &[&str]) {
        super::assert_says(&self.ok().stderr, &[&["Warning: foregate"], parts].concat());
    }

    #[track_caller]
    pub fn rejected(self, parts: &[&str]) {
        assert_ne!(self.code, 0, "{}\n{}", self.stdout, self.stderr);
        super::assert_says(&self.stderr, &[&["denied the request", "foregate.dev/ignore"], parts].concat());
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

pub fn run(command: &mut Command, input: &str) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
    std::thread::spawn(move || stdin.write_all(input.as_bytes()));
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Run { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// The built program, cut off from any real cluster and login of the person who runs the tests.
pub fn foregate_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_foregate"));
    command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env("KUBECONFIG", "/nonexistent")
        .env("DOCKER_CONFIG", "/nonexistent")
        .env_remove("KUBERNETES_SERVICE_HOST")
        .env_remove("COLUMNS")
        .env_remove("CLICOLOR_FORCE");
    command
}

pub fn foregate(arguments: &[&str], input: &str) -> Run {
    run(foregate_command().args(arguments), input)
}

/// A server that is killed when it is dropped. Its log's end is shown if the test fails.
pub struct Daemon {
    pub child: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let file = File::create(log).unwrap();
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("{command:?}: {error}")), log: log.to_owned() }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// Waits for `foregate serve` to listen, and returns the log line with its addresses.
    pub fn listening(&mut self) -> serde_json::Value {
        super::eventually("Foregate listens", || {
            self.assert_running();
            let log = self.log();
            let mut lines = log.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
            lines.find(|line| line["message"] == "listening")
        })
    }

    #[track_caller]
    pub fn assert_running(&mut self) {
        assert_eq!(self.child.try_wait().unwrap(), None, "{:?} has ended", self.log);
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = self.log();
            let tail: Vec<&str> = log.lines().rev().take(5).collect();
            tail.iter().rev().for_each(|line| eprintln!("{}: {line:.400}", self.log.file_stem().unwrap().display()));
        }
    }
}

/// A loopback port below the ephemeral range, so that no outgoing connection takes it before its server does.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..20_000)));
    let candidates = std::iter::repeat_with(|| (10_000 + NEXT.fetch_add(1, Ordering::Relaxed) % 20_000) as u16);
    candidates.take(20_000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

pub fn signal(name: &str, process: &str) {
    run(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]), "").ok();
}
