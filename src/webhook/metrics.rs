//! Prometheus metrics.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    decisions: Family<Labels<2>, Counter>,
    trouble: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let (decisions, trouble) = (Family::default(), Family::default());
        let mut registry = Registry::with_prefix("foregate");
        registry.register("decisions", "Findings at admission, by rule and action", decisions.clone());
        registry.register(
            "trouble",
            "Reviews that were let through because of Foregate's own trouble",
            trouble.clone(),
        );
        Self { registry, decisions, trouble }
    }
}

impl Metrics {
    pub fn count_decision(&self, rule: &'static str, action: &'static str) {
        self.decisions.get_or_create(&[("rule", rule), ("action", action)]).inc();
    }

    pub fn count_trouble(&self, reason: &'static str) {
        self.trouble.get_or_create(&[("reason", reason)]).inc();
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}
