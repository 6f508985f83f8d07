//! Holds the manifest reader to kubectl's: a file must give the report that kubectl's own JSON of it gives.
//!
//! The objects are Services that select nothing, whose findings quote their selectors.

use foregate_testing::EditText;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::assert_says;
use crate::support::manifests::{node, with};
use crate::support::process::{Run, foregate_command, run, tool};

const YAML: &str =
    "apiVersion: v1\nkind: Service\nmetadata:\n  name: a\nspec:\n  ports:\n  - port: 80\n  selector:\n    k: v\n";
const JSON: &str = r#"{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "j"}, "spec": {"ports": [{"port": 80}], "selector": {"k": "v"}}}"#;

/// What may follow `selector:`.
#[rustfmt::skip]
const SELECTORS: &[&str] = &[
    " {\n  k: v\n  }", " {k: v,\nl: w,\n}", " {k: \"a\n  b\"}", "\n    k: 'a\nb\n\n c'", "\n    k: \"a\\\n    b\"", "\n    k: a\n     b\n\n     c",
    "\t{k:\tv}\t# tabs", "\n    k:\tv\t", " {\n\tk: 'v'\n\t}", "\n    k: \"v\"#close", " {k: v}#close", "\n    k: a#b", " {\"k\":v}", " {k, l: v}", " {k:, l: a :, m: b:}", " {k: !a,b[c] v}",
    " {k: a:b, l: http://x:, m: -, n: a!, o: a !b, p: c}", "\n    ? k\n    : v", "\n    ? |\n      k\n    : v", "\n    k: :v", "\n    k: ?v", "\n    k: -v",
    "\n    k: |\n      a\n       b\n\n", "\n    k: >+\n      a\n      b\n\n", "\n    k: |2-\n        a", "\n    k: |#c\n      a", "\n    k: |\n      a\n      \tb",
    r#" {k: "\0\a\b\t\n\v\f\r\e\ \"\\\N\_\L\P\x41\u00e9\U0001F600"}"#, r#" {k: "it\'s \\\'", l: 'a\', m: a\'b}"#, " {k: 'it''s'}",
    "\n    k: a\u{85}    l: b\u{2028}    m: c\u{2029}    n0: d", " {k: \"a\u{85}b\u{2028}c\"}", " {k: a\u{feff}b, l: é😀, m: a\u{a0}b}",
    " {k: !!str 1, l: ! 2, m: !own 3, o: !<tag:yaml.org,2002:str> 4, p: !!binary aGk=, q: !!str , r: !!timestamp 2026-01-01}", " !!map {k: !!null ~, l: v}",
    " {k: &a v, l: *a, m: &a w, o: *a, *a : x}", " {&a k: *a}", " &a {k: &a v, l: *a}", " {<<: {k: v, l: w}, k: x}", " {k: x, <<: [{k: v}, {k: w, l: z}]}",
    " {\"<<\": v, l: <<}", " {!!merge <<: {k: v}}", " {k: v, k: w}", " {k: ~, l: null, m: v, o: }",
    " {1: a, 0x10: b, 010: c, yes: d, Off: e, 1.10: f, 1e7: g, 1e-7: h, 3.14159265358979: i, .inf: j, 1_0: k, 2026-01-01: l, -0.5: m}",
    " {k: 12:30, l: 2026-01-01, m: 1.2.3, o: ._5, p: 0x, q: 1e, r: +, s: =, t: yEs, u: nULL, v: 1e999, w: +inf, x: 0b2}",
    " {k: on}", " {k: 1e3}", " {k: 0o7}", " {k: .5_5}", " {k: 1_}", " {k: !!int \"1\"}", " {k: 99999999999999999999}",
];

fn selecting(selector: &str) -> String {
    YAML.edit("\n    k: v", selector)
}

fn accepted_forms() -> Vec<Vec<u8>> {
    let (b, k) = (YAML.edit("name: a", "name: b"), JSON.edit("\"j\"", "\"k\""));
    let block = selecting("\n    k: |\n      a\n      b");
    let item = format!("- {}\n", YAML.trim_end().edit("\n", "\n  "));
    let list = |items: &str| format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{items}]}}"#);
    let mut texts: Vec<String> = SELECTORS.iter().map(|selector| selecting(selector)).collect();
    let joints = [
        "---\n",
        "---# c\n",
        "--- \t# c\n",
        "---\u{a0}\n",
        "---\n\u{feff}",
        "---\n\u{feff}---\n",
        "---\n---\n\n---\n",
        "...\n---\n",
    ];
    texts.extend(joints.map(|joint| format!("{YAML}{joint}{b}")));
    let joints = [
        "...\n",
        "... # c\n@ ",
        "...\n%YAML 1.1\n---\n",
        "%TAG ! a\n---\n",
        "---\nnull\n---\n# c\n---\n",
        "\u{feff}x: 1\n---\n",
    ];
    texts.extend(joints.map(|joint| format!("{YAML}{joint}{b}")));
    texts.extend(["\r\n", "\r", "\r\r\n", "\u{85}", "\u{2028}"].map(|end| block.edit("\n", end)));
    texts.extend(
        ["", "\n", " \r\n\n", "\n---\n", "---\n", "\n# c\n---\n", " null "].map(|joint| format!("{JSON}{joint}{k}")),
    );
    texts.extend(["80.0", "8e1", "0.8E+2", "1, \"port\": 80"].map(|port| JSON.edit("80", port)));
    texts.extend(["0x50", "0120", "8_0", "+80", "80.", "!!float 80"].map(|port| YAML.edit("80", port)));
    let values = [
        r#""\ud83d\ude00\/""#,
        r#""a\ud800b""#,
        "\"\u{7f}\u{85}\u{fffe}\"",
        "null, \"l\": \"w\"",
        "\"v\",",
        "'v' # c\n",
    ];
    texts.extend(values.map(|value| JSON.edit("\"v\"", value)));
    texts.extend([
        block.trim_end().to_owned(),
        format!("\u{feff}\u{feff}{YAML}---"),
        format!("  {}", YAML.edit("\n", "\n  ")),
        YAML.edit("ports:\n  - port: 80", "ports: [\n  {port: 80}\n  ]"),
        format!("{YAML}---\n{b}").edit("\n", "\r"),
        format!("{JSON}\n{YAML}"),
        format!("\u{feff}\n\t{}", JSON.edit(": ", "\n\t:\r\n")),
        JSON.edit("\"Service\"", "\"Pod\", \"kind\": \"Service\""),
        JSON.edit("\"kind\"", "\"\\u006bind\""),
        list(&format!("{JSON}, {k}")),
        list(&JSON.edit(r#""apiVersion": "v1", "kind": "Service", "#, "")).edit("List", "ServiceList"),
        format!("apiVersion: v1\nitems:\n{}kind: List\n", item.edit("k: v", "k: 'a\n- b'")),
        format!(
            "apiVersion: v1\nitems:\n{}{}kind: List\n",
            item.edit("k: v", "{k: &v x}"),
            item.edit("k: v", "{k: *v}").edit(": a\n", ": b\n")
        ),
    ]);
    let wide = |text: &str, unit: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect();
    let encoded = [
        wide(YAML, u16::to_le_bytes),
        wide(JSON, u16::to_be_bytes),
        [b"# caf\xe9 \xff\xfe\n", YAML.as_bytes()].concat(),
        [YAML.as_bytes(), b"    l: caf\xe9\xe2\x82 \xed\xa0\x80\n"].concat(),
    ];
    texts.into_iter().map(String::into_bytes).chain(encoded).collect()
}

struct Bench(tempfile::TempDir);

impl Bench {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("cluster"), node("one", json!({}), json!([])).to_string()).unwrap();
        Self(folder)
    }

    fn run(&self, command: &mut Command, bytes: &[u8]) -> Run {
        std::fs::write(self.0.path().join("input"), bytes).unwrap();
        run(command.current_dir(&self.0).env("KUBECONFIG", "/nonexistent"), "")
    }

    fn kubectl(&self, bytes: &[u8]) -> Run {
        self.run(
            Command::new(tool("kubectl")).args(["label", "--local", "-f", "input", "absent-", "-o", "json"]),
            bytes,
        )
    }

    fn check(&self, bytes: &[u8]) -> Run {
        self.run(foregate_command().args(["check", "input", "--cluster", "cluster", "--format", "json"]), bytes)
    }

    /// The findings and problems without their places.
    fn report(&self, bytes: &[u8]) -> Vec<Value> {
        let report = serde_json::from_str(&self.check(bytes).stdout).unwrap_or(json!({"findings": [], "problems": []}));
        let all = ["findings", "problems"].into_iter().flat_map(|key| report[key].as_array().unwrap());
        // What kubectl prints has each key once.
        all.filter(|each| each["rule"] != "api/duplicate-key")
            .map(|each| with(each.clone(), json!({"line": null, "column": null})))
            .collect()
    }

    /// The report, if kubectl accepts the file.
    #[track_caller]
    fn compare(&self, bytes: &[u8]) -> Option<Vec<Value>> {
        let theirs = Some(self.kubectl(bytes)).filter(|theirs| theirs.code == 0)?;
        let ours = self.report(bytes);
        assert_eq!(ours, self.report(theirs.stdout.as_bytes()), "{:?}", String::from_utf8_lossy(bytes));
        Some(ours)
    }
}

#[test]
fn what_kubectl_accepts_is_read_alike() {
    let bench = Bench::new();
    assert_says(&bench.check(YAML.as_bytes()).stdout, &["k=v"]);
    let is_idle = |form: &Vec<u8>| bench.compare(form).is_none_or(|report| report.is_empty());
    let idle: Vec<String> =
        accepted_forms().into_iter().filter(is_idle).map(|form| String::from_utf8_lossy(&form).into()).collect();
    assert_eq!(idle, [""; 0], "kubectl refuses these, or they show no value");
}

#[test]
fn damaged_files_that_kubectl_accepts_are_read_alike() {
    let pieces: Vec<&str> =
        " ;  ;\n;\n  ;\t;\r;#; #;:;: ;- ;,;[;];{;};';\";\\;!;&a ;*a;? ;|;>;é;\u{85};\u{feff};\n---\n;\n...\n;0;."
            .split(';')
            .collect();
    let (bench, mut random, mut accepted) = (Bench::new(), fastrand::Rng::with_seed(1), 0);
    for _ in 0..300 {
        let mut text = selecting(random.choice(SELECTORS).unwrap());
        for _ in 0..random.usize(1..3) {
            let start =
                text.floor_char_boundary(random.usize(YAML.find("  selector").unwrap().min(text.len())..=text.len()));
            text.replace_range(
                start..text.floor_char_boundary(start + random.usize(..2)),
                random.choice(&pieces).unwrap(),
            );
        }
        accepted += usize::from(bench.compare(text.as_bytes()).is_some());
    }
    assert!(accepted > 75, "{accepted}");
}

#[test]
fn what_kubectl_refuses_gets_its_line_and_cause() {
    let (bench, lines) = (Bench::new(), JSON.edit(", ", ",\n"));
    for (text, line, cause) in [
        (lines.edit("\"kind\"", "// why\n\"kind\""), 2, "JSON has no comments"),
        (lines.edit("\"Service\",", "\"Service\", /* why */"), 2, "JSON has no comments"),
        (format!("// why\n{lines}"), 1, "JSON has no comments"),
        (lines.edit("\"Service\",", "\"Service\""), 3, "expected `,` or `}`"),
        (format!("{JSON}\n{JSON}\n---\n{YAML}"), 3, "after two JSON values"),
        (format!("%YAML 1.1\n---\n{YAML}"), 1, "directive"),
        (format!("{YAML}--- {JSON}"), 10, "only a comment after `---`"),
        (format!("{YAML}------\n{YAML}"), 10, "only a comment after `---`"),
        (format!("---# c\n{YAML}"), 1, "needs a space"),
        (format!("---\n{YAML}").edit("\n", "\r"), 1, "CR alone"),
        (YAML.edit("kind", "\u{feff}kind"), 2, "byte order mark"),
        (YAML.edit("  name", "\tname"), 4, "not tabs"),
        (YAML.edit("  selector", " selector"), 8, "indentation"),
        (YAML.edit(": a\n", ": a\u{1b}\n"), 4, "U+001B"),
        (YAML.chars().flat_map(|c| [c, '\0']).collect(), 1, "UTF-16"),
        (selecting(" {k: 'v}\n\n"), 8, "quoted scalar"),
        (selecting(" {k: *v}"), 8, "needs an anchor"),
        (selecting(" {k: \"\\d\"}"), 8, "backslash"),
        (selecting(" {k: \"\\/\"}"), 8, "`\\/`"),
        (selecting(" {k: /a?b}"), 8, "`?`"),
        (selecting(" {k: .inf}"), 8, "infinity"),
        (selecting(" {k: !!int v}"), 8, "its tag"),
        (selecting(" {~: v}"), 8, "null"),
        (selecting(" {<<: v}"), 8, "merge key"),
        (selecting(" {[k]: v}"), 8, "a key is a list"),
    ] {
        assert_ne!(bench.kubectl(text.as_bytes()).code, 0, "{text}");
        let ours = bench.check(text.as_bytes());
        assert_eq!(ours.code, 2, "{text}");
        assert_says(&ours.stderr, &[&format!("input:{line}:"), cause]);
    }
    let ignored = bench.check(format!("{YAML}...\n{YAML}").as_bytes()).json();
    assert_says(&ignored["notes"].to_string(), &["from line 11", "kubectl ignores"]);
}
