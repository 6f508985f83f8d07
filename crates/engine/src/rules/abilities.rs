//! What each rule can do with the default configuration, for `foregate rules`.

use foregate_model::KindTable;

use super::{On, Rule, rule_names};

/// A finding's verdict and doubts decide its action, and not this list. The harness holds the list to the findings of
/// the rules' tests, in both directions.
const DENYING: &[&str] = rule_names![
    "alb/action",
    "alb/annotation-value",
    "alb/auth",
    "alb/backend-protocol",
    "alb/condition",
    "alb/controller-flag",
    "alb/frontend-nlb",
    "alb/group-conflict",
    "alb/health-check",
    "alb/listener",
    "alb/path",
    "alb/target-type",
    "api/name-length",
    "api/priority",
    "api/resources",
    "api/runtime-class",
    "api/volume-name",
    "container/hostname",
    "container/huge-pages",
    "container/image-name",
    "container/joined-command",
    "container/mount-path",
    "container/nested-mount",
    "container/os",
    "container/resource-field",
    "container/run-as-root",
    "container/runtime-feature",
    "container/script",
    "container/shared-volume",
    "container/sub-path",
    "container/sysctl",
    "container/volume-items",
    "container/volume-medium",
    "container/volume-mode",
    "fargate/no-profile",
    "fargate/node-selector",
    "fargate/too-large",
    "fargate/unsupported",
    "fargate/volume",
    "gateway/aws-action",
    "gateway/aws-rule",
    "gateway/backend",
    "gateway/backend-port",
    "gateway/target-group-binding",
    "image/command",
    "image/platform",
    "image/user",
    "ingress/backend-port",
    "ingress/nginx-snippet",
    "ingress/openshift-route",
    "nlb/action",
    "nlb/addresses",
    "nlb/annotation-value",
    "nlb/controller-flag",
    "nlb/health-check",
    "nlb/legacy-annotation",
    "nlb/legacy-provider",
    "nlb/listener",
    "nlb/target-type",
    "node/pinned",
    "probe/port",
    "probe/tcp-hook",
    "quota/exceeded",
    "quota/limit-range",
    "quota/object-count",
    "quota/storage",
    "quota/unset-resources",
    "resources/unit-slip",
    "rollout/pod-security",
    "scaling/target",
    "schedule/missing-resource",
    "schedule/node-selector",
    "schedule/pool-limit",
    "schedule/taint",
    "schedule/too-large",
    "schedule/topology",
    "schedule/volume",
    "service/named-port",
    "service/target-port",
    "traefik/matcher",
    "traefik/middleware",
    "traefik/service",
];

impl Rule {
    /// Whether the webhook runs it. The others are only in the reports of the commands.
    pub fn runs_at_admission(&self) -> bool {
        let kinds = KindTable::default();
        let is_sent = |on: &On| kinds.all().any(|kind| kind.is_admitted() && on.judges(kind));
        self.on.iter().any(|on| on.phase().is_run_by_webhooks() && is_sent(on))
    }

    /// Whether the webhook denies some of its findings.
    pub fn can_deny(&self) -> bool {
        DENYING.contains(&self.id)
    }

    /// Whether the webhook cures some of its findings.
    pub fn can_patch(&self) -> bool {
        !self.patches.is_empty() && self.runs_at_admission()
    }
}

#[cfg(test)]
mod tests {
    use foregate_testing::golden;

    use crate::rules;

    #[test]
    fn each_ability_has_a_golden_case() {
        for rule in rules::all() {
            let cases = golden::cases(rule.id);
            let does = |action: &str| cases.iter().flat_map(|case| &case.findings).any(|each| each["action"] == action);
            assert!(!rule.can_deny() || does("deny"), "no test of {} is denied", rule.id);
            assert_eq!(rule.can_patch(), does("patch"), "{}", rule.id);
            assert!(rule.runs_at_admission() || !does("deny"), "{}", rule.id);
        }
    }
}
