use foregate_cluster::{Lookup, View};
use foregate_model::Finding;
use foregate_model::kinds::aws_access::{ASSOCIATIONS, AwsAccess, ROLE_ANNOTATION, ROLES};
use foregate_model::values::text::nearest;

use super::{access, fault};
use crate::analysis::nlb::is_auto_mode;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "aws/pod-identity",
    summary: "A Pod Identity association gives a pod no credentials",
    documentation: "\
An association names a namespace and a ServiceAccount, and EKS does not check that either exists. The credentials \
come from the Pod Identity agent on the pod's node, which Auto Mode has built in and Fargate cannot run. The role \
must trust `pods.eks.amazonaws.com`.

Correct the association, or install the add-on `eks-pod-identity-agent`. On Fargate, annotate the ServiceAccount \
with the role instead.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    let view = context.view;
    let account = pods.spec.account();
    // Without the account nothing says that a pod wants a role, so the rule is not listed as skipped.
    let Some(known) = view.aws_access().all().next() else { return };
    if access(ASSOCIATIONS, context).is_none() {
        return;
    }
    let Some(association) = known.association(pods.workload.namespace(), account) else {
        return context.report_all(missed(pods, known, view));
    };
    let broken = |why: String| {
        fault(
            pods.workload.field("spec.serviceAccountName"),
            format!("will get no AWS credentials from Pod Identity: {why}"),
        )
    };
    if pods.pending_pod().fargate.is_some() {
        context.report(broken("it runs on Fargate, which has no agent".to_owned()).fix(format!(
            "delete the association, and give ServiceAccount {account} the annotation {ROLE_ANNOTATION}"
        )));
    } else if lacks_agent(view) {
        context.report(
            broken("the cluster does not run the agent".to_owned()).fix("install the add-on eks-pod-identity-agent"),
        );
    } else if let Some((name, role)) = access(ROLES, context).and_then(|access| access.role(&association.role_arn)) {
        match role {
            None => context.report(
                broken(format!("its role {name} does not exist")).fix("create the role, or update the association"),
            ),
            Some(role) if !role.trusts_pod_identity => context.report(
                broken(format!("its role {name} does not trust pods.eks.amazonaws.com"))
                    .fix("allow that service sts:AssumeRole and sts:TagSession in the role's trust policy"),
            ),
            Some(_) => {}
        }
    }
}

fn lacks_agent(view: View) -> bool {
    let mut agents = view.workloads_running("eks-pod-identity-agent");
    agents.is_complete && !is_auto_mode(view) && agents.next().is_none()
}

/// An association that serves no account, and nearly names this one.
fn missed(pods: &Pods, access: &AwsAccess, view: View) -> Option<Finding> {
    let namespace = pods.workload.namespace();
    let account = pods.spec.account();
    let meant = access.associations.iter().filter(|_| account != "default").find(|each| {
        let is_near = if each.namespace == namespace {
            nearest(account, [each.service_account.as_str()]).is_some()
        } else {
            each.service_account == account
        };
        is_near && matches!(view.service_accounts().get(&each.namespace, &each.service_account), Lookup::Absent)
    })?;
    let own = view.service_accounts().get(namespace, account).found();
    if own.is_some_and(|own| own.metadata.annotations.has(ROLE_ANNOTATION)) {
        return None;
    }
    Some(
        Finding::suspect(
            pods.workload.field("spec.serviceAccountName"),
            format!("will get no IAM role: no Pod Identity association names ServiceAccount {namespace}/{account}"),
        )
        .evidence(format!("one names {}/{}, which does not exist", meant.namespace, meant.service_account))
        .fix(format!("create the association for namespace {namespace} and account {account}")),
    )
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::aws::fixtures::*;
    use crate::rules::testing::*;

    fn associated(account_name: &str, trusts: bool) -> String {
        account(&format!(
            "roles: [{{name: web, trustsPodIdentity: {trusts}}}], associations: [{{namespace: default, serviceAccount: {account_name}, roleArn: '{ROLE}'}}]"
        ))
    }

    #[test]
    fn an_association_needs_the_agent_a_trusting_role_and_the_right_name() {
        let agent = object(
            "apps/v1",
            "DaemonSet",
            "agent",
            "spec: {template: {spec: {containers: [{name: a, image: eks/eks-pod-identity-agent}]}}}",
        );
        let web = deployment("web", "", "serviceAccountName: frontend");
        assert_quiet(RULE.id, &(associated("frontend", true) + &agent), &web);
        assert_says(&caught(RULE.id, &associated("frontend", true), &web), &["does not run the agent"]);
        assert_says(&caught(RULE.id, &(associated("frontend", false) + &agent), &web), &["does not trust"]);
        assert_says(&caught(RULE.id, &(associated("frontned", true) + &agent), &web), &["Suspect", "default/frontned"]);
        assert_quiet(RULE.id, &(associated("billing", true) + &agent), &web);
    }
}
