use foregate_model::{Effect, Finding};

use crate::analysis::absence::absent;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/service-account",
    summary: "A pod names a ServiceAccount that does not exist",
    documentation: "\
The API server refuses a Pod whose ServiceAccount is absent. The workload itself is accepted, so it shows no pods at \
all, and the only trace is a `FailedCreate` event. The account `default` always counts as there.

Create the ServiceAccount in the workload's namespace, or correct the name.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let workload = pods.workload;
    let accounts = context.view.service_accounts();
    let name = pods.spec.account();
    if name == "default" || !accounts.get(workload.namespace(), name).is_absent() {
        return;
    }
    let field =
        if pods.spec.service_account_name.is_empty() { "spec.serviceAccount" } else { "spec.serviceAccountName" };
    let finding = Finding::waits(workload.field(field), "will get no pods")
        .because(format!("ServiceAccount {name} does not exist"));
    context.report(absent(finding, accounts, workload.namespace(), name).effect(Effect::PodsRefused).stops_pods());
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn an_absent_account_warns() {
        let account = object("v1", "ServiceAccount", "shop-api", "");
        let running_as = |name| deployment("api", "", &format!("serviceAccountName: {name}"));
        assert_says(&caught(RULE.id, &account, &running_as("api")), &["Waits Warn", "use the name shop-api"]);
        assert_quiet(RULE.id, &account, &running_as("shop-api"));
        assert_quiet(RULE.id, &account, &running_as("default"));
    }
}
