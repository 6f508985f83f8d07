//! What `fix` writes, shows and reports.

use foregate_testing::EditText;
use std::process::Command;

use serde_json::json;

use crate::support::manifests::*;
use crate::support::process::{Run, foregate_command, run};
use crate::support::{assert_says, foregate};

const POD: &str = "\
apiVersion: v1
kind: Pod
metadata:
  name: api
spec:
  containers:
  - name: main
    image: example.com/api:1
    resources:
      requests:
        memory: 512m
";

struct Folder(tempfile::TempDir);

impl Folder {
    fn with(bytes: &[u8]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        std::fs::write(folder.0.path().join("my app.yaml"), bytes).unwrap();
        std::fs::write(folder.0.path().join("cluster"), two_pools()).unwrap();
        folder
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = foregate_command();
        command.current_dir(&self.0).args(arguments).args(["my app.yaml", "--cluster", "cluster"]);
        command
    }

    fn run(&self, arguments: &[&str]) -> Run {
        run(&mut self.command(arguments), "")
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.0.path().join("my app.yaml")).unwrap()
    }

    /// Applies the diff with a program, and returns the diff.
    fn patch(&self, program: &[&str]) -> String {
        let diff = self.command(&["fix", "--unsafe", "--diff"]).output().unwrap().stdout;
        std::fs::write(self.0.path().join("diff"), &diff).unwrap();
        run(Command::new(program[0]).current_dir(&self.0).args(&program[1..]).arg("diff"), "").ok();
        String::from_utf8_lossy(&diff).into_owned()
    }
}

const PATCHERS: [&[&str]; 2] = [&["git", "apply", "-p0", "--unidiff-zero"], &["patch", "--binary", "-p0", "-i"]];

#[test]
fn every_other_byte_stays_whether_it_is_written_or_patched() {
    let json = pod(
        "api",
        json!({"resources": {"requests": {"memory": "512m"}}, "workingDir": "odd"}),
        json!({"terminationGracePeriodSeconds": 1.0, "priority": 0.0}),
    );
    let other = "{\"apiVersion\": \"v1\", \"kind\": \"Namespace\", \"metadata\": {\"name\": \"x\"}}";
    let forms: [(&[u8], String, &[u8]); 7] = [
        (b"\xef\xbb\xbf# caf\xe9\r\n", POD.trim_end().edit("\n", "\r\n"), b" # \xff\xe2\x82\r\n"),
        (b"\xef\xbb\xbf", format!("{other}\n\n---# é\n\u{feff}{POD}"), b"...\nignored \xe9"),
        (b"", POD.edit("\n", "\r"), b""),
        (
            b"",
            POD.edit("512m", "&size !!str 512m").edit("name: main", "name: main\n    workingDir: \"it\\'s\né\""),
            b"",
        ),
        (b"", POD.edit("requests:\n        memory: 512m\n", "requests: {\n      memory: 512m\n      }"), b""),
        (b"", format!("{other}{json:#}").edit("odd", "\\ud83d\\ude00\u{7f}"), b""),
        (b"", POD.edit("\n", "\r\r\n"), b""),
    ];
    for (start, text, end) in forms {
        let [before, after] =
            [text.clone(), text.edit("512m", "512Mi")].map(|text| [start, text.as_bytes(), end].concat());
        let folder = Folder::with(&before);
        folder.run(&["fix", "--unsafe"]).ok();
        assert_eq!(folder.bytes(), after, "{text}");
        for program in PATCHERS {
            let folder = Folder::with(&before);
            folder.patch(program);
            assert_eq!(folder.bytes(), after, "{program:?} {text}");
        }
    }
}

#[test]
fn a_diff_has_context_only_where_no_secret_could_be() {
    assert_says(&Folder::with(POD.as_bytes()).patch(&["git", "apply", "-p0"]), &["\n       requests:\n"]);
    let head = |kind| format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: x}}\n");
    for neighbour in [
        format!("---\nbinaryData: {{a: hunter2}}\n{}", head("ConfigMap")),
        format!("---\n'data' : {{a: hunter2}}\n{}", head("Secret")),
        format!("---\nx: &a hunter2\nstringData: {{a: *a}}\n{}", head("Secret")),
        "---\npassword: hunter2\napiVersion: example.com/v1\nkind: Database\n".to_owned(),
        "---\ntoken: hunter2\n".to_owned(),
        "    env:\n    - value: hunter2\n      name: A\n".to_owned(),
        "    args: [--token=hunter2]\n".to_owned(),
        "    # was: hunter2\n".to_owned(),
    ] {
        for program in PATCHERS {
            let (text, folder) = (POD.to_owned() + &neighbour, Folder::with((POD.to_owned() + &neighbour).as_bytes()));
            let diff = folder.patch(program);
            assert!(!diff.contains("hunter2"), "{diff}");
            assert_eq!(folder.bytes(), text.edit("512m", "512Mi").as_bytes());
        }
    }
}

#[test]
fn a_secret_on_the_line_of_a_fault_is_in_no_output() {
    let container = json!({"env": [{"name": "A", "value": "hunter2"}], "resources": {"requests": {"memory": "512m"}}});
    let line = pod("api", container, json!({})).to_string();
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: x}\nstringData:";
    let broken = [" {a: *hunter2}", " {a: \"hunter2\\q\"}", " {a: !!int hunter2}", "\n  a: hunter2: x"];
    let mistyped = format!(
        "\n---\n{secret} hunter2\n---\n{}",
        POD.edit("resources:", "envFrom: [hunter2]\n    resources:")
            .edit("name: api", "name: other")
            .edit("512m", "1Gi")
    );
    let folder =
        Folder::with((line + &mistyped + &broken.map(|data| format!("\n---\n{secret}{data}")).concat()).as_bytes());
    let shown = folder.run(&["fix", "--unsafe", "--diff"]);
    assert_says(&shown.stdout, &["the diff is not shown"]);
    let formats = ["text", "json", "sarif", "junit", "github", "markdown", "gitlab", "html"];
    for run in formats.map(|format| folder.run(&["check", "--format", format])).into_iter().chain([shown]) {
        assert!(
            run.stderr.matches("error: ").count() == broken.len() && !format!("{run:?}").contains("hunter2"),
            "{run:?}"
        );
    }
}

#[test]
fn a_repair_that_brings_a_new_finding_is_left() {
    // In the right unit, it is more than any node has.
    let text = POD.edit("512m", "51200m");
    for flags in [&["--diff"][..], &[]] {
        let folder = Folder::with(text.as_bytes());
        let run = folder.run(&[&["fix", "--unsafe"], flags].concat());
        assert_says(&run.stderr, &["my app.yaml:11: Pod default/api was left", "a new finding", "0 repairs"]);
        assert_eq!(
            (run.code, run.stdout.as_str(), folder.bytes()),
            (folder.run(&["check"]).code, "", text.clone().into())
        );
    }
    let piped = foregate(&["fix", "--unsafe", "--diff", "-", "--cluster", "examples/cluster.yaml"], &text);
    assert_says(&piped.stderr, &["schedule/too-large"]);
}
