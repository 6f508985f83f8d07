//! The metric that counts the periodic audit's findings by namespace.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foregate_engine::Severity;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::metrics::label_value;

/// Tenants can make namespaces, and each one costs Prometheus two series.
const NAMED_NAMESPACES: usize = 500;
/// No namespace's name begins with an underscore.
const OTHER_NAMESPACES: &str = "_other";
const NO_NAMESPACE: &str = "_none";

pub type NamespaceFindings = Family<[(&'static str, String); 2], Gauge>;

#[derive(Default)]
struct Counts {
    errors: i64,
    warnings: i64,
}

/// Replaces all series, given each finding's namespace and severity. Beyond the limit, the mildest namespaces share one.
pub fn observe<'a>(metric: &NamespaceFindings, findings: impl IntoIterator<Item = (&'a str, Severity)>) {
    let mut by_namespace = BTreeMap::<&str, Counts>::new();
    for (namespace, severity) in findings {
        let counts = by_namespace.entry(if namespace.is_empty() { NO_NAMESPACE } else { namespace }).or_default();
        if severity == Severity::Error {
            counts.errors += 1;
        } else {
            counts.warnings += 1;
        }
    }
    let mut worst_first = Vec::from_iter(by_namespace);
    worst_first.sort_by_key(|(_, counts)| Reverse((counts.errors, counts.warnings)));

    metric.clear();
    for (rank, (namespace, counts)) in worst_first.into_iter().enumerate() {
        let namespace = if rank < NAMED_NAMESPACES { namespace } else { OTHER_NAMESPACES };
        for (severity, count) in [("error", counts.errors), ("warning", counts.warnings)] {
            // The Prometheus Operator sets the label `namespace` to Foregate's own, so this one has another name.
            let labels = [("object_namespace", label_value(namespace)), ("severity", severity.to_owned())];
            metric.get_or_create(&labels).inc_by(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use prometheus_client::registry::Registry;

    use super::*;

    fn series(metric: &NamespaceFindings) -> Vec<String> {
        let mut registry = Registry::default();
        registry.register("n", "", metric.clone());
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry).unwrap();
        let mut lines: Vec<String> = text.lines().filter(|line| line.starts_with("n{")).map(str::to_owned).collect();
        lines.sort();
        lines
    }

    #[test]
    fn a_cured_namespace_loses_its_series() {
        let metric = NamespaceFindings::default();
        observe(&metric, [("cured", Severity::Error), ("shop", Severity::Error)]);
        observe(&metric, [("shop", Severity::Error), ("", Severity::Warning), ("shop", Severity::Error)]);
        let expected = [
            r#"n{object_namespace="_none",severity="error"} 0"#,
            r#"n{object_namespace="_none",severity="warning"} 1"#,
            r#"n{object_namespace="shop",severity="error"} 2"#,
            r#"n{object_namespace="shop",severity="warning"} 0"#,
        ];
        assert_eq!(series(&metric), expected);
    }

    #[test]
    fn beyond_the_limit_the_mildest_namespaces_are_added_up() {
        let names: Vec<String> = (0..NAMED_NAMESPACES + 99).map(|number| format!("team-{number}")).collect();
        let warnings = names.iter().flat_map(|name| [(name.as_str(), Severity::Warning); 2]);
        let metric = NamespaceFindings::default();
        observe(&metric, warnings.chain([("zoo", Severity::Error)]));
        let series = series(&metric);
        assert_eq!(series.len(), 1002);
        for line in [
            r#"n{object_namespace="zoo",severity="error"} 1"#,
            r#"n{object_namespace="_other",severity="error"} 0"#,
            r#"n{object_namespace="_other",severity="warning"} 200"#,
        ] {
            assert!(series.iter().any(|each| each == line), "{line}");
        }
    }
}
