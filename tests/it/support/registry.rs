//! Images without Docker, and a real registry on loopback to push them to.

use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::eventually;
use super::process::{Daemon, free_port, unpacked};
use super::tls::{self, Answer, Identity};

pub const USER: &str = "puller";
pub const PASSWORD: &str = "letmein";
const HTPASSWD: &str = "puller:$2b$04$abcdefghijklmnopqrstuuPT0cs.zGMMB9aUG3xKmxLeI//6s0m5C\n";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const INDEX: &str = "application/vnd.oci.image.index.v1+json";

pub fn digest(bytes: &[u8]) -> String {
    let sum = ring::digest::digest(&ring::digest::SHA256, bytes);
    format!("sha256:{}", sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

pub fn login(password: &str) -> String {
    BASE64_STANDARD.encode(format!("{USER}:{password}"))
}

pub fn docker_config(host: &str, password: &str) -> String {
    json!({"auths": {host: {"auth": login(password)}}}).to_string()
}

/// The Secret `pull`.
pub fn pull_secret(host: &str, password: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Secret", "metadata": {"name": "pull", "namespace": "default"},
        "type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": docker_config(host, password)},
    })
}

#[derive(Clone, Default)]
pub struct Image {
    pub blobs: Vec<Vec<u8>>,
    /// With their media types. The last is the image's own.
    pub manifests: Vec<(&'static str, Vec<u8>)>,
    platform: Value,
}

fn descriptor(media_type: &str, bytes: &[u8]) -> Value {
    json!({"mediaType": media_type, "digest": digest(bytes), "size": bytes.len()})
}

impl Image {
    /// Its layer is an empty archive.
    pub fn new(platform: &str, config: Value) -> Self {
        Self::with_layer(platform, config, &[0; 1024])
    }

    pub fn with_layer(platform: &str, config: Value, tar: &[u8]) -> Self {
        let (os, architecture) = platform.split_once('/').unwrap();
        let files = json!({"type": "layers", "diff_ids": [digest(tar)]});
        let config = json!({"os": os, "architecture": architecture, "config": config, "rootfs": files}).to_string();
        let manifest = json!({
            "schemaVersion": 2, "mediaType": MANIFEST,
            "config": descriptor("application/vnd.oci.image.config.v1+json", config.as_bytes()),
            "layers": [descriptor("application/vnd.oci.image.layer.v1.tar", tar)],
        });
        Self {
            blobs: vec![config.into_bytes(), tar.to_vec()],
            manifests: vec![(MANIFEST, manifest.to_string().into_bytes())],
            platform: json!({"os": os, "architecture": architecture}),
        }
    }

    /// With an attestation, as BuildKit adds one.
    pub fn index(builds: &[Self]) -> Self {
        let (mut index, mut listed) = (Self::default(), Vec::new());
        for build in builds.iter().chain([&Self::new("unknown/unknown", json!({}))]) {
            let mut entry = descriptor(MANIFEST, &build.manifests[0].1);
            entry["platform"] = build.platform.clone();
            listed.push(entry);
            index.blobs.extend(build.blobs.clone());
            index.manifests.extend(build.manifests.clone());
        }
        let own = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": listed});
        index.manifests.push((INDEX, own.to_string().into_bytes()));
        index
    }

    pub fn digest(&self) -> String {
        digest(&self.manifests.last().unwrap().1)
    }
}

/// The CNCF's Distribution.
pub struct Registry {
    pub host: String,
    pub port: u16,
    url: String,
    client: ureq::Agent,
    _daemon: Daemon,
    _folder: tempfile::TempDir,
}

impl Registry {
    pub fn open() -> Self {
        Self::start(free_port(), false, None)
    }

    pub fn with_password() -> Self {
        Self::start(free_port(), true, None)
    }

    pub fn start(port: u16, has_password: bool, identity: Option<&Identity>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let mut config = json!({
            "version": "0.1", "log": {"level": "error"}, "http": {"addr": format!("127.0.0.1:{port}")},
            "storage": {"filesystem": {"rootdirectory": path("data")}},
        });
        if has_password {
            std::fs::write(path("htpasswd"), HTPASSWD).unwrap();
            config["auth"] = json!({"htpasswd": {"realm": "test", "path": path("htpasswd")}});
        }
        if let Some(identity) = identity {
            config["http"]["tls"] = json!({"certificate": identity.cert_file, "key": identity.key_file});
        }
        std::fs::write(path("config.yml"), config.to_string()).unwrap();
        let mut command = Command::new(unpacked(&["docker-registry"]));
        command.arg("serve").arg(path("config.yml")).env("OTEL_TRACES_EXPORTER", "none");
        let mut daemon = Daemon::start(&mut command, &path("registry.log"));
        let url = format!("{}://127.0.0.1:{port}/v2", if identity.is_some() { "https" } else { "http" });
        let client = tls::client(identity.map_or("", |identity| &identity.ca_pem), None);
        eventually("the registry answers", || {
            daemon.assert_running();
            Answer::of(client.get(format!("{url}/")).call())
        });
        Self { host: format!("localhost:{port}"), port, url, client, _daemon: daemon, _folder: folder }
    }

    /// Takes `REPOSITORY:TAG`, and returns the whole name.
    pub fn push(&self, name: &str, image: &Image) -> String {
        let (repository, tag) = name.split_once(':').unwrap();
        let (url, authorization) = (format!("{}/{repository}", self.url), format!("Basic {}", login(PASSWORD)));
        let put = |url: String, media_type: &str, bytes: &[u8]| {
            let request = self.client.put(url).header("authorization", &authorization).content_type(media_type);
            Answer::of(request.send(bytes)).unwrap().ok();
        };
        for blob in &image.blobs {
            let upload = self.client.post(format!("{url}/blobs/uploads/")).header("authorization", &authorization);
            let location = upload.send_empty().unwrap().headers()["location"].to_str().unwrap().to_owned();
            put(format!("{location}&digest={}", digest(blob)), "application/octet-stream", blob);
        }
        for (at, (media_type, manifest)) in image.manifests.iter().enumerate() {
            let version = if at + 1 == image.manifests.len() { tag.to_owned() } else { digest(manifest) };
            put(format!("{url}/manifests/{version}"), media_type, manifest);
        }
        format!("{}/{name}", self.host)
    }
}
