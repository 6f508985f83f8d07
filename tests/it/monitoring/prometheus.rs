//! A real Prometheus on loopback.

use std::process::Command;

use serde_json::json;

use crate::support::control_plane::TOKEN;
use crate::support::process::{Daemon, free_port, tool};
use crate::support::tls::Answer;
use crate::support::{ControlPlane, eventually};

pub struct Prometheus {
    _daemon: Daemon,
    url: String,
    client: ureq::Agent,
}

impl Prometheus {
    /// Scrapes some admin addresses as the job `foregate`, and the API server's count of failed calls.
    pub fn start(plane: &ControlPlane, replicas: &[&str]) -> Self {
        let api_server = json!({
            "job_name": "apiserver", "scrape_interval": "5s", "scheme": "https",
            "authorization": {"credentials": TOKEN},
            "tls_config": {"ca_file": plane.file("api-ca.crt", &plane.identity.ca_pem)},
            "static_configs": [{"targets": [plane.url.trim_start_matches("https://")]}],
            "metric_relabel_configs": [{"source_labels": ["__name__"], "regex": "apiserver_admission_webhook.*", "action": "keep"}],
        });
        let foregate =
            json!({"job_name": "foregate", "scrape_interval": "1s", "static_configs": [{"targets": replicas}]});
        let config = plane.file("prometheus.yaml", &json!({"scrape_configs": [foregate, api_server]}).to_string());
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = Command::new(tool("prometheus"));
        command.current_dir(plane.folder()).args(["--config.file", &config, "--web.listen-address", &address]);
        let mut daemon = Daemon::start(&mut command, &plane.folder().join("prometheus.log"));
        let (url, client) = (format!("http://{address}"), plane.identity.client());
        eventually("Prometheus is ready", || {
            daemon.assert_running();
            Answer::of(client.get(format!("{url}/-/ready")).call()).filter(|answer| answer.status == 200)
        });
        Self { _daemon: daemon, url, client }
    }

    /// The present value of each series that a query gives.
    pub fn values(&self, query: &str) -> Vec<String> {
        let request = self.client.get(format!("{}/api/v1/query", self.url)).query("query", query);
        let answer = Answer::of(request.call()).unwrap().ok().json();
        let series = answer["data"]["result"].as_array().unwrap().iter();
        series.map(|each| each["value"][1].as_str().unwrap().to_owned()).collect()
    }
}
