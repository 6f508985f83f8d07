//! What a reader of the manual has: a clone with the examples, a cluster, and a shell of 80 columns.

use std::path::{Path, PathBuf};
use std::process::Command;

use foregate_testing::top;

use super::elsewhere;
use crate::support::process::{Run, run, tool};
use crate::support::{ControlPlane, Webhook};

pub struct Terminal {
    webhook: Option<Webhook>,
    plane: ControlPlane,
    clone: PathBuf,
}

impl Terminal {
    /// The cluster has the nodes of `examples/cluster.yaml`, and neither controllers nor kubelets.
    pub fn new() -> Self {
        let plane = ControlPlane::api_only(&[]);
        plane.apply(include_str!("../../../examples/cluster.yaml").split_once("---\n").unwrap().1).ok();
        let clone = plane.folder().join("foregate");
        std::fs::create_dir(&clone).unwrap();
        let terminal = Self { webhook: None, plane, clone };
        terminal.shell(&format!("cp -R '{}' .", top().join("examples").display())).ok();
        terminal.shell("git init -b main && git add . && git -c user.name=test -c user.email=test commit -m all").ok();
        terminal
    }

    /// On loopback, in place of the chart's pods.
    pub fn start_webhook(&mut self) {
        self.webhook.get_or_insert_with(|| Webhook::install(&self.plane, "", &[]));
    }

    /// For a command whose output is not shown. Foregate may have findings, but must do its job.
    pub fn run_without_fault(&mut self, command: &str) {
        if command.starts_with("helm install") {
            self.shell(&elsewhere::dry_run_of_install(command)).ok();
            self.start_webhook();
        } else if !elsewhere::is_run_by_a_script(command) {
            let run = self.shell(command);
            assert!(run.code == 0 || run.code == 1 && command.starts_with("foregate "), "{command}: {run:?}");
        }
    }

    /// Standard output and standard error, as they appear together.
    pub fn output_of(&self, command: &str) -> String {
        let run = self.shell(command);
        assert!(matches!(run.code, 0 | 1), "{command}: {run:?}");
        run.stdout.lines().map(|line| format!("{}\n", line.trim_end())).collect()
    }

    fn shell(&self, command: &str) -> Run {
        let programs = [PathBuf::from(env!("CARGO_BIN_EXE_foregate")), tool("kubectl"), tool("helm")];
        let folders = programs.iter().filter_map(|program| program.parent().map(Path::to_owned));
        let path = std::env::var_os("PATH").unwrap();
        let mut shell = Command::new("bash");
        shell
            .args(["-o", "pipefail", "-c", &format!("exec 2>&1\n{command}")])
            .current_dir(&self.clone)
            .env_clear()
            .env("PATH", std::env::join_paths(folders.chain(std::env::split_paths(&path))).unwrap())
            .env("HOME", self.plane.folder())
            .env("KUBECONFIG", &self.plane.kubeconfig)
            .env("COLUMNS", "80");
        run(&mut shell, "")
    }
}
