//! The output formats, the baseline and the terminal.

use foregate_testing::EditText;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::process::{Run, foregate_command, run};
use crate::support::{assert_says, foregate};

const SHOP: [&str; 4] = ["check", "./examples/shop", "--cluster", "examples/cluster.yaml"];

fn shop(format: &str) -> Run {
    foregate(&[&SHOP[..], &["--format", format]].concat(), "")
}

fn mismatch(name: &str, port_name: &str) -> String {
    stream(&[deployment(name, json!({}), json!({})), service(name, json!([{"port": 80, "targetPort": port_name}]))])
}

#[test]
fn each_format_points_at_the_line() {
    let of_rule = |all: &Value, key: &str| {
        all.as_array().unwrap().iter().find(|each| each[key] == "schedule/too-large").unwrap().clone()
    };
    let result = of_rule(&shop("sarif").json()["runs"][0]["results"], "ruleId");
    let place = json!({"artifactLocation": {"uri": "examples/shop/api.yaml"}, "region": {"startLine": 24}});
    assert_eq!((&result["level"], &result["locations"][0]["physicalLocation"]), (&json!("error"), &place));
    let issue = of_rule(&shop("gitlab").json(), "check_name");
    assert_eq!(issue["location"], json!({"path": "examples/shop/api.yaml", "lines": {"begin": 24}}));
    assert_eq!(issue["fingerprint"], result["partialFingerprints"]["foregate/v1"]);
    assert_says(
        &shop("github").stdout,
        &["::error file=examples/shop/api.yaml,line=24,title=Foregate schedule/too-large::"],
    );
    assert_says(&shop("junit").stdout, &["classname=\"schedule/too-large\"", "<failure", "examples/shop/api.yaml:24"]);
    assert_says(&shop("markdown").stdout, &["### error: `schedule/too-large`", "examples/shop/api.yaml:24"]);
}

#[test]
fn users_text_stays_text() {
    let odd = "x\n::warning::y\u{1b}[2J\u{202e}```\n</failure>[a](b) %0A\u{fffe}\u{ffff}\u{7f}\u{9b}]]>";
    // As JSON, since YAML does not allow some of these characters.
    let values = mismatch("api", odd).substitute("---", "");
    let output = |format| foregate(&["check", "-", "--format", format], &values).stdout;
    for format in ["text", "sarif", "junit", "github", "markdown", "gitlab"] {
        let output = output(format);
        assert_says(&output, &["::warning::y"]);
        assert!(
            !output.contains(['\u{1b}', '\u{202e}', '\u{ffff}', '\u{9b}']) && !output.contains("\n::warning"),
            "{output}"
        );
    }
    let data = output("json");
    assert!(!data.contains(['\u{202e}', '\u{9b}']), "{data}");
    assert_says(serde_json::from_str::<Value>(&data).unwrap()["findings"][0]["message"].as_str().unwrap(), &[odd]);
    assert_says(&output("github"), &["%250A"]);
    assert_says(&output("markdown"), &["\n````text\nService default/api"]);
    assert!(!output("sarif").contains("[a](b)"));
    let parse = "import sys, xml.etree.ElementTree as tree; print(tree.parse(sys.stdin).find('.//failure').text)";
    let failure = run(std::process::Command::new("python3").args(["-c", parse]), &output("junit")).ok().stdout;
    assert_says(&failure, &["</failure>[a](b)"]);
}

#[test]
fn a_comment_fits_a_pull_request() {
    let many: String = (0..400).map(|n| mismatch(&format!("app{n}"), "web")).collect();
    let comment = foregate(&["check", "-", "--format", "markdown"], &many).stdout;
    assert!(comment.len() < 65_536);
    assert_says(&comment, &["400 errors", "for lack of room"]);
}

#[test]
fn a_baseline_fails_only_new_findings() {
    let baseline = tempfile::NamedTempFile::new().unwrap();
    let check = |input: &str| foregate(&["check", "-", "--baseline", baseline.path().to_str().unwrap()], input);
    let old = mismatch("old", "web");
    std::fs::write(&baseline, foregate(&["check", "-", "--format", "json"], &old).stdout).unwrap();
    assert_says(&check(&format!("# moved\n\n{old}")).ok().stdout, &["0 errors", "1 finding in the baseline"]);
    let run = check(&(mismatch("new", "web") + &old));
    assert!(run.code == 1 && run.stdout.contains("default/new") && !run.stdout.contains("default/old"), "{run:?}");

    for (text, cause) in [("{\"version\": 2}", "reads version 1"), ("3 errors", "--format json")] {
        std::fs::write(&baseline, text).unwrap();
        let run = check(&old);
        assert_eq!(run.code, 2);
        assert_says(&run.stderr, &[cause]);
    }
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let is_coloured = |variables: &[&str]| {
        let mut command = foregate_command();
        command.env_remove("NO_COLOR").envs(variables.iter().map(|name| (name, "1")));
        run(command.args(SHOP), "").stdout.contains('\u{1b}')
    };
    assert!(!is_coloured(&[]) && is_coloured(&["CLICOLOR_FORCE"]) && !is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_changes_nothing() {
    for (arguments, code) in [(&SHOP[..], 1), (&["completions", "bash"], 0), (&["rules"], 0)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = foregate_command().args(arguments).stdin(Stdio::null()).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(code), Vec::new()));
    }
}

#[test]
fn bash_completes_a_command() {
    let script = foregate(&["completions", "bash"], "").ok().stdout;
    let complete = "COMP_WORDS=(foregate sna); COMP_CWORD=1; _foregate foregate sna foregate; echo \"${COMPREPLY[@]}\"";
    assert_eq!(run(&mut std::process::Command::new("bash"), &(script + complete)).ok().stdout, "snapshot\n");
}
