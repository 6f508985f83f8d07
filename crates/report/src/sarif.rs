//! `--format sarif`: SARIF 2.1.0.

use std::io;
use std::io::Write;

use foregate_engine::rules;
use foregate_engine::rules::Rule;
use foregate_model::values::text::printable;
use serde_json::{Value, json};

use crate::{Entry, Report, in_repository, summary, write_json};

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let known = report.known.iter().map(|entry| result(entry, true));
    let results: Vec<Value> = report.entries.iter().map(|entry| result(entry, false)).chain(known).collect();
    let problems = report.problems.iter().map(|problem| {
        let place = json!({"physicalLocation": physical(&in_repository(&problem.file), problem.line())});
        json!({"level": "error", "message": message(&printable(problem.to_string())), "locations": [place]})
    });
    let unchecked = report.unchecked.iter().map(|each| {
        let place =
            each.place.iter().map(|(file, line)| json!({"physicalLocation": physical(&in_repository(file), *line)}));
        json!({"level": "warning", "message": message(&each.explanation()), "locations": place.collect::<Vec<_>>()})
    });
    let omissions =
        summary::remarks(report).into_iter().map(|line| json!({"level": "note", "message": message(&line)}));
    let run = json!({
        "tool": {"driver": {
            "name": "Foregate",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules::all().map(descriptor).collect::<Vec<_>>(),
        }},
        "invocations": [{
            "executionSuccessful": report.problems.is_empty(),
            "toolExecutionNotifications": problems.chain(unchecked).chain(omissions).collect::<Vec<_>>(),
        }],
        "results": results,
    });
    let schema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
    write_json(&json!({"$schema": schema, "version": "2.1.0", "runs": [run]}), out)
}

fn descriptor(rule: &Rule) -> Value {
    // GitHub takes at most 1,024 characters.
    let first_paragraph = rule.documentation.split("\n\n").next().unwrap_or(rule.summary);
    json!({
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": first_paragraph.get(..first_paragraph.floor_char_boundary(1_000))},
        "help": {"text": rule.documentation, "markdown": rule.documentation},
    })
}

fn result(entry: &Entry, is_known: bool) -> Value {
    let judged = &entry.judged;
    let (path, line) = entry.place_or_identity();
    let object =
        json!({"name": judged.object.name, "fullyQualifiedName": judged.object.to_string(), "kind": "resource"});
    json!({
        "ruleId": judged.rule,
        "level": entry.level(),
        "message": message(&entry.explanation()),
        "locations": [{"physicalLocation": physical(&path, line), "logicalLocations": [object]}],
        "partialFingerprints": {"foregate/v1": entry.fingerprint},
        "baselineState": if is_known { "unchanged" } else { "new" },
        "properties": {"verdict": judged.finding.verdict, "action": judged.action()},
    })
}

/// In a SARIF message `[text](target)` is a link and `{0}` a placeholder.
fn message(text: &str) -> Value {
    json!({"text": text.replace("](", "] (").replace('{', "{{").replace('}', "}}")})
}

fn physical(path: &str, line: usize) -> Value {
    let encode = |byte: u8| match byte {
        _ if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    let uri: String = path.bytes().map(encode).collect();
    json!({"artifactLocation": {"uri": format!("{scheme}{uri}")}, "region": {"startLine": line}})
}
