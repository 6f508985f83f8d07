use proptest::prelude::*;

use super::phrases::{READ_BY_RULES, explanations};
use super::{Cause, Remark};

const RUNC: &str = "failed to create containerd task: OCI runtime create failed: unable to start container process";

/// Each pattern of the table, with its holes filled.
fn examples() -> Vec<(String, Option<Cause>)> {
    let fill = |pattern: &str| {
        let values = [
            ("<number>", "7"),
            ("<address>", "10.0.0.1:80"),
            ("<tool>", "/bin/sh"),
            ("<action>", "ec2:CreateTags"),
            ("<amounts>", "cpu=1"),
            ("<name>", "web"),
            ("<image>", "web:1"),
            ("<field>", "web[0]"),
        ];
        values.iter().fold(pattern.to_owned(), |text, (hole, value)| str::replace(&text, hole, value))
    };
    let mut all = Vec::new();
    for (cause, patterns) in READ_BY_RULES {
        all.extend(patterns.iter().map(|pattern| (fill(pattern), Some(*cause))));
    }
    all.extend(explanations().map(|pattern| (fill(pattern), None)));
    all
}

#[test]
fn every_phrase_of_the_table_is_found_whole() {
    for (example, cause) in examples() {
        let remark = Remark::of(&example);
        assert_eq!(remark.phrases(), example);
        assert_eq!(remark.causes, cause.map_or(0, Cause::bit), "{example}");
    }
}

#[test]
fn commands_paths_and_values_are_dropped_and_the_cause_is_kept() {
    for (message, kept) in [
        (
            format!(r#"{RUNC}: exec: "--password=hunter2": executable file not found in $PATH: unknown"#),
            "unable to start container process: exec: … executable file not found in $PATH",
        ),
        (
            format!(r#"{RUNC}: exec: "PGPASSWORD=hunter2 /psql": stat PGPASSWORD=hunter2 /psql: not a directory"#),
            "unable to start container process: exec: … not a directory",
        ),
        (
            format!(r#"{RUNC}: exec: "bash": executable file not found in $PATH"#),
            r#"unable to start container process: exec: "bash": executable file not found in $PATH"#,
        ),
        (
            format!(r#"{RUNC}: invalid environment variable "KEY=hunter2\x00 secret "hunter2" not found""#),
            "unable to start container process: invalid environment variable … not found …",
        ),
        (
            r#"Liveness probe failed: Get "http://10.0.0.1:80/hunter2": dial tcp 10.0.0.1:80: i/o timeout"#.to_owned(),
            "Liveness probe failed … dial tcp 10.0.0.1:80: i/o timeout",
        ),
        (
            r#"admission webhook "policy.test" denied the request: TOKEN is hunter2"#.to_owned(),
            r#"admission webhook "policy.test" denied the request …"#,
        ),
        ("redis://:hunter2@cache is down".to_owned(), "…"),
    ] {
        assert_eq!(Remark::of(&message).phrases(), kept);
    }
}

#[test]
fn the_reader_is_told_where_an_unknown_end_is() {
    assert_eq!(Remark::of(r#"secret "login" not found."#).to_string(), r#"secret "login" not found"#);
    assert_eq!(
        Remark::of("Pod was rejected: odd").to_string(),
        "Pod was rejected … (`kubectl describe` shows the rest)"
    );
    assert_eq!(Remark::of("odd").to_string(), "see its message with `kubectl describe`");
    assert!(Remark::of(" \n").is_empty());
}

fn messages() -> impl Strategy<Value = String> {
    let phrases: Vec<String> = examples().into_iter().map(|(example, _)| example).collect();
    let part = prop_oneof![prop::sample::select(phrases), "[ :,.\"é…\n\0xX1]{1,3}"];
    prop::collection::vec((part, "[:,.]? "), 0..40)
        .prop_map(|parts| parts.into_iter().map(|(part, end)| part + &end).collect())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_snapshot_reads_back_the_same(message in messages()) {
        let remark = Remark::of(&message);
        prop_assert_eq!(Remark::of(remark.phrases()), remark);
    }

    #[test]
    fn no_word_of_a_quoted_command_is_kept(command in messages()) {
        let message = format!(r#"{RUNC}: exec: "{}": not a directory"#, str::replace(&command, "web", "hunter2"));
        prop_assert!(!Remark::of(&message).phrases().contains("hunter2"));
    }
}
