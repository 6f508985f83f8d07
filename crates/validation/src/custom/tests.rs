//! `tests/it/validation` holds schemas and rules to a real API server.

use super::*;
use crate::testing::{places, refusals, samples, yaml};

fn crd_of(spec_schema: Value) -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "properties": {"spec": spec_schema}}});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": {"versions": [{"name": "v1", "schema": schema}]}})
}

fn resource_of(spec: Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Worker", "metadata": {"name": "a"}, "spec": spec})
}

fn validated(spec_schema: Value, spec: Value, old: Option<(Value, bool)>) -> Manifest {
    let definition = Definition::from_crd(&crd_of(spec_schema), "v1").unwrap();
    let old = old.map(|(spec, is_stored)| (resource_of(spec), is_stored));
    let old = old.as_ref().map(|(object, is_stored)| Old { object, is_stored: *is_stored });
    definition.validate(&resource_of(spec), old, Completeness::Whole)
}

fn with_rule(rule: &str) -> Value {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-validations": [{"rule": rule}]})
}

/// `None` if the rule was left unchecked.
fn holds(rule: &str, spec: Value) -> Option<bool> {
    let manifest = validated(with_rule(rule), spec, None);
    assert!(!manifest.unchecked_parts.concat().contains("crashed"), "{rule}");
    if manifest.unchecked_parts.is_empty() { Some(manifest.invalid.is_empty()) } else { None }
}

fn pipeline() -> (Value, Value) {
    let crd = std::fs::read_to_string(foregate_testing::top().join("tests/it/validation/crd.yaml"));
    (yaml(&crd.unwrap()), samples().pop().unwrap())
}

#[test]
fn a_version_that_is_not_served_names_the_one_that_is() {
    let (crd, mut object) = pipeline();
    object["apiVersion"] = "example.com/v1alpha1".into();
    let found = Definition::from_crd(&crd, "v1alpha1").unwrap().validate(&object, None, Completeness::Whole).invalid;
    assert_eq!(found[0].correction, Some(Correction::Guess("example.com/v1".to_owned())));
}

#[test]
fn a_placeholder_or_a_secret_in_any_field_is_never_told() {
    let (crd, sample) = pipeline();
    let definition = Definition::from_crd(&without_prose(&crd), "v1").unwrap();
    assert_eq!(definition.validate(&sample, None, Completeness::Whole), Manifest::default());
    for place in places(&sample).into_iter().filter(|place| place.starts_with("/spec")) {
        let with = |text: &str| {
            let mut object = sample.clone();
            *object.pointer_mut(&place).unwrap() = text.into();
            definition.validate(&object, None, Completeness::Whole)
        };
        assert_eq!(refusals(&with("${VALUE}")), [""; 0], "{place}");
        assert!(!format!("{:?}", with("Hunter2 !")).to_lowercase().contains("hunter2"), "{place}");
    }
}

#[test]
fn a_transition_rule_needs_the_old_object() {
    let set = json!({"type": "array", "x-kubernetes-list-type": "set", "x-kubernetes-validations": [{"rule": "self == oldSelf"}]});
    let is_refused = |old: Option<Value>| {
        !refusals(&validated(set.clone(), json!(["a", "b"]), old.map(|old| (old, true)))).is_empty()
    };
    assert!(is_refused(Some(json!(["a"]))));
    assert!(!is_refused(Some(json!(["b", "a"]))), "a set has no order");
    assert!(!is_refused(None));
}

#[test]
fn a_field_that_only_the_stored_object_has_is_not_taken_as_removed() {
    let is_refused = |spec: Value, is_stored| {
        let old = json!({"size": 1, "zone": "a"});
        !validated(with_rule("self == oldSelf"), spec, Some((old, is_stored))).invalid.is_empty()
    };
    assert!(!is_refused(json!({"size": 1}), true));
    assert!(is_refused(json!({"size": 2}), true));
    assert!(is_refused(json!({"size": 1}), false), "the branch has removed it");
}

#[test]
fn a_stored_object_may_keep_a_value_that_is_now_refused() {
    let short = json!({"type": "string", "maxLength": 2});
    let is_refused = |old: &str, is_stored| {
        !refusals(&validated(short.clone(), json!("abc"), Some((json!(old), is_stored)))).is_empty()
    };
    assert!(!is_refused("abc", true));
    assert!(is_refused("abcd", true));
    assert!(is_refused("abc", false));
}

#[test]
fn rules_mean_what_they_mean_on_the_server() {
    let spec = json!({"name": "äö", "max-age": 3, "tls": {}, "none": null, "ports": [{"n": 1}, {}]});
    for (rule, expected) in [
        ("size(self.name) == 2", Some(true)),
        ("self.name.matches('^\\\\w+$')", Some(false)),
        ("self.max__dash__age == 3", Some(true)),
        ("self.?tls.mode.orValue('off') == 'off'", Some(true)),
        ("self.?absent.?mode.hasValue()", Some(false)),
        ("has(self.none)", Some(false)),
        ("self.tls.mode == 'on'", Some(false)),
        ("self.ports.all(port, port.n > 0)", None),
        ("isQuantity('-') && isQuantity('Gi') && isQuantity('1.5Gi')", Some(true)),
        ("isQuantity('1 Gi') || isQuantity(' 1') || isQuantity('')", Some(false)),
        ("quantity('-').isLessThan(quantity('1'))", None),
        ("cel.bind(a, 1, a == 2)", None),
        ("Worker{a: 1} == self", None),
    ] {
        assert_eq!(holds(rule, spec.clone()), expected, "{rule}");
    }
}

#[test]
fn a_rule_that_could_take_long_is_not_run() {
    let list = json!({"all": Vec::from_iter(0..2000), "text": "a".repeat(100_000)});
    for rule in [
        "self.all.all(a, self.all.all(b, self.all.all(c, a + b + c >= 0)))",
        "size(self.text.replace('a', self.text)) > 0",
        "size(lists.range(2000000000)) > 0",
        "size(self.all.map(a, self.all.map(b, self.text))) > 0",
        &format!("size('aaaa'{}) > 0", ".replace('a', 'aaaa')".repeat(25)),
        &format!("{}true{}", "(".repeat(3000), ")".repeat(3000)),
        &format!("1{} > 0", "+1".repeat(4000)),
    ] {
        assert_eq!(holds(rule, list.clone()), None, "{rule:.80}");
    }
    assert_eq!(holds("self.all.all(a, a < 9)", json!({"all": Vec::from_iter(0..200)})), Some(false));
}

#[test]
fn defaults_cannot_multiply_an_object() {
    let mut schema = json!({"type": "string", "default": "a"});
    for _ in 0..12 {
        schema = json!({"type": "array", "default": vec![Value::Null; 10], "items": schema});
    }
    let manifest = validated(schema, Value::Null, None);
    assert_eq!(manifest.unchecked_parts, ["its CRD's defaults would make it too large"]);
}

/// The dice, and how many cases to try.
fn seeded(usual_count: u64) -> (fastrand::Rng, u64) {
    let setting = |name: &str, default: u64| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    (fastrand::Rng::with_seed(setting("FOREGATE_SEED", 1)), setting("FOREGATE_EDITS", usual_count))
}

/// Cuts, doubles and mixes the pieces of some texts.
fn distorted(texts: &[&str], random: &mut fastrand::Rng) -> String {
    let mut letters: Vec<char> = random.choice(texts).unwrap().chars().collect();
    for _ in 0..random.usize(1..4) {
        let other: Vec<char> = random.choice(texts).unwrap().chars().collect();
        let piece = other.iter().skip(random.usize(..other.len())).take(random.usize(..12)).copied();
        let start = random.usize(..=letters.len());
        letters.splice(start..letters.len().min(start + random.usize(..6)), piece);
    }
    letters.into_iter().collect()
}

#[test]
fn distorted_rules_and_patterns_cause_no_panic() {
    const RULES: &[&str] = &[
        "self.a.all(x, has(x.n) ? x.n % 2 == 0 : x.?m.orValue(-1) < 0) && !(3u in [1u, 2u])",
        "self.s.substring(1, 2).split('é').join(r'\\n')[0] == {'k': b'\\xff', 1: 2.5e3}['k']",
        "duration('1h') + duration(self.s) > timestamp('2030-01-01T00:00:00Z') - timestamp(self.s)",
        "quantity('9223372036854775807').add(self.i).asInteger() / -self.i * int(1e19) >= self.s.charAt(9)",
        "cidr('10.0.0.0/8').containsIP(ip(self.s)) || url(self.s).getPort() != '' || self.s.matches('^(a|b)+$')",
        "self.a.map(x, [x]).flatten().slice(0, 5).exists_one(y, type(y) == int) && self.s.indexOf('b', 2) < math.abs(self.i)",
    ];
    const PATTERNS: &[&str] =
        &[r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?\.){1,3}$", r"(?i)\pL[[:alpha:]\x{e9}&&^]\Q.\E\b(?P<n>a*?){2,}"];
    let (mut random, count) = seeded(400);
    let spec = json!({"a": [{"n": 1}, {}], "s": "aéb", "i": i64::MIN});
    let mut evaluated = 0;
    for _ in 0..count {
        let rule = distorted(RULES, &mut random);
        evaluated += usize::from(holds(&rule, spec.clone()).is_some());
        validated(json!({"type": "string", "pattern": distorted(PATTERNS, &mut random)}), json!("a.bé"), None);
    }
    assert!(evaluated > 0, "some distorted rules should still be rules");
}

#[test]
fn no_function_panics_on_odd_arguments() {
    const FUNCTIONS: &str = "+ - * / % < in [] add asInteger bytes charAt cidr compareTo containsIP distinct double duration \
        first flatten getDate getDayOfYear getHours getMilliseconds getPort indexOf int ip isSorted join lastIndexOf masked \
        math.abs math.bitShiftLeft math.bitShiftRight math.greatest math.round max min orValue quantity replace reverse \
        semver slice sort split string sub substring sum timestamp trim uint url value";
    const VALUES: &str = "0 -1 2 9223372036854775807 self.least 1u 1e308 0.0/0.0 '' 'aéb' '9e99' '1e-2147483648' \
        '99999999999999h' '8Ei' [] [1,'a',2.0] [self.least,-1] ['é',''] {} null b'\\xff' optional.none() duration('2562047h') \
        timestamp('9999-12-31T23:59:59Z') quantity('8Ei') quantity('1e40') cidr('::/0') url('https://a')";
    let values: Vec<&str> = VALUES.split_whitespace().collect();
    let (mut random, count) = seeded(600);
    let mut evaluated = 0;
    for _ in 0..count {
        let function = random.choice(Vec::from_iter(FUNCTIONS.split_whitespace())).unwrap();
        let [a, b, c] = [(); 3].map(|()| *random.choice(&values).unwrap());
        let arguments = [a, b, c][..random.usize(..3)].join(", ");
        let call = match function {
            "[]" => format!("{a}[{b}]"),
            _ if function.len() <= 2 && function != "ip" => format!("{a} {function} {b}"),
            _ if function.contains('.') || random.u8(..4) == 0 => format!("{function}({arguments})"),
            _ => format!("({c}).{function}({arguments})"),
        };
        evaluated += usize::from(holds(&format!("[{call}] != []"), json!({"least": i64::MIN})).is_some());
    }
    assert!(evaluated > 0, "some calls should be valid");
}
