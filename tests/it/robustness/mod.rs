//! Seeded property tests: no input makes a parser or a rule panic or overflow.

mod exercise;
mod languages;

use foregate_engine::analysis::request::Request;
use foregate_manifests::location::SourceFile;
use foregate_manifests::{Reading, split, yaml};
use foregate_model::values::address;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

/// One or more objects of most kinds, which refer to each other.
const EVERYTHING: &str = include_str!("everything.yaml");
/// A rendering, its kustomization, its base and some values.
const RENDERING: &str = include_str!("rendering.txt");

/// A language's check, and a sample that is also the fuzzer's first input.
type Language = (fn(&str), &'static str);

const LANGUAGES: [Language; 7] = [
    (languages::scripts, include_str!("samples/scripts.txt")),
    (languages::matchers, include_str!("samples/matchers.txt")),
    (languages::rows, include_str!("samples/rows.txt")),
    (languages::schemas, include_str!("samples/schemas.txt")),
    (languages::expressions, include_str!("samples/expressions.txt")),
    (languages::policies, include_str!("samples/policies.txt")),
    (languages::remarks, include_str!("samples/remarks.txt")),
];

fn documents() -> Vec<Value> {
    let trees = split::documents(EVERYTHING, 0).into_iter().map(|range| yaml::tree(EVERYTHING, range).unwrap());
    trees.map(|root| root.to_json()).collect()
}

fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| pointers(field, format!("{at}/{}", key.replace('/', "~1")), found))
        }
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| pointers(item, format!("{at}/{index}"), found))
        }
        _ => {}
    }
    if !at.ends_with("/kind") && !at.ends_with("/apiVersion") && at.matches('/').count() > 1 {
        found.push(at);
    }
}

/// Another value of the same type, so that the object stays well formed.
fn distort(value: &mut Value, number: i64, word: &str) {
    match value {
        Value::Number(_) => *value = number.into(),
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) if text.parse::<foregate_model::Quantity>().is_ok() => {
            *text = format!("{number}{}", ["", "m", "Ei", "e-9"][word.len() % 4])
        }
        Value::String(text) => word.clone_into(text),
        Value::Array(items) if number > 0 => items.extend(items.clone()),
        _ => *value = Value::Null,
    }
}

fn words() -> impl Strategy<Value = String> {
    let awkward = [
        "",
        "*",
        "é",
        "/é*",
        "0%",
        "-1",
        "9223372036854775807%",
        "[{}]",
        "[{\"HTTP\": 99999999999}]",
        "{\"type\": \"forward\"}",
        "=,=",
        "\\",
        "use-annotation",
        "Gt",
        "None",
        "ip",
        "v1.4294967295",
    ];
    prop_oneof![select(awkward.to_vec()).prop_map(str::to_owned), "\\PC{0,6}"]
}

/// Each cut is a place, how many bytes go, and what comes for them.
fn cuts() -> impl Strategy<Value = Vec<(Index, usize, String)>> {
    prop::collection::vec((any::<Index>(), 0..12_usize, "[-:#&*!|>'\"{}\\[\\], \n\r\té]{0,3}"), 1..12)
}

fn damaged(text: &str, cuts: &[(Index, usize, String)]) -> String {
    let mut text = text.to_owned();
    for (place, length, insertion) in cuts {
        let start = text.floor_char_boundary(place.index(text.len()));
        text.replace_range(start..text.floor_char_boundary(start + length), insertion);
    }
    text
}

#[test]
fn the_fixture_is_read_whole() {
    assert_eq!(foregate_testing::parse(EVERYTHING).len(), documents().len());
}

#[test]
fn inputs_that_once_failed_stay_fixed() {
    let found: Vec<String> = serde_json::from_str(include_str!("found.json")).unwrap();
    for text in &found {
        exercise::manifests(text);
        exercise::values(text);
        exercise::names(text);
        exercise::source_maps(text);
        LANGUAGES.iter().for_each(|(check, _)| check(text));
    }
}

#[test]
fn each_language_survives_damaged_text() {
    for (check, sample) in LANGUAGES {
        foregate_testing::spliced(sample, 300).for_each(|text| check(&text));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 64, ..Default::default() })]

    #[test]
    fn rules_survive_any_well_formed_objects(changes in prop::collection::vec((any::<Index>(), select(vec![0, -1, 1, 65536, i32::MAX.into(), i32::MIN.into()]), words()), 1..40)) {
        let (mut all, mut places) = (json!(documents()), Vec::new());
        pointers(&all, String::new(), &mut places);
        for (place, number, word) in changes {
            if let Some(value) = all.pointer_mut(place.get(&places).as_str()) {
                distort(value, number, &word);
            }
        }
        exercise::manifests(&json!({"apiVersion": "v1", "kind": "List", "items": all}).to_string());
    }

    #[test]
    fn the_reader_survives_damaged_text(cuts in cuts()) {
        exercise::manifests(&damaged(EVERYTHING, &cuts));
    }

    #[test]
    fn a_rendered_field_leads_to_a_line_of_its_damaged_inputs(cuts in cuts()) {
        exercise::source_maps(&damaged(RENDERING, &cuts[..cuts.len().min(3)]));
    }

    #[test]
    fn names_read_back_and_hold_nothing_odd(texts in prop::collection::vec("([a-c1A_.:/@#?\\[\\]=, é-]|://|http|localhost|\\.svc|docker\\.io|sha256:[0-9a-f]{64}|--url ){1,9}", 50)) {
        texts.iter().for_each(|text| exercise::names(text));
    }

    #[test]
    fn no_part_of_a_password_is_taken_for_a_host(password in "z[z1:/?#@,.]{0,8}z") {
        let url = format!("postgres://me:{password}@db:5432/shop");
        let found = address::in_value("DB_URL", &url).chain(address::in_words(["--url", &url].into_iter()));
        prop_assert!(found.into_iter().all(|each| each.service == "db" && each.port == Some(5432)));
        prop_assert!(Request::parse(&url.replace(['/', '?', '#'], "")).ok().is_none_or(|request| request.host == "db"));
    }

    #[test]
    fn the_parser_survives_any_mix_of_its_own_signs(texts in prop::collection::vec("([-:#&*!|>'\"{}\\[\\],?%<\\\\$@a1é \n\r\t\u{85}\u{feff}]|: |- |---|\\.\\.\\.|!<|!!|<<|%41){0,14}", 100)) {
        for text in texts {
            if let Some(root) = yaml::tree(&text, 0..text.len()) {
                prop_assert!(text.get(root.span).is_some());
            }
            Reading::of_manifests().read(Ok(SourceFile::new(String::new(), text).into()), "default", &mut drop);
        }
    }

    #[test]
    fn value_parsers_survive_any_text(text in prop_oneof!["[-+]?[0-9]{0,25}\\.?[0-9]{0,25}([numkMGTPE]|[KMGTPE]i|[eE]-?[0-9]{1,11})?", "\\PC{0,20}"]) {
        exercise::values(&text);
    }
}
