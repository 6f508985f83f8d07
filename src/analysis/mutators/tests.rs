use crate::engine::change::Change;
use crate::engine::config::Config;
use crate::engine::{Action, Engine};
use crate::rules::testing::*;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

fn rules(group: &str, resource: &str) -> String {
    format!("[{{operations: [CREATE], apiGroups: ['{group}'], resources: [{resource}]}}]")
}

fn webhook(name: &str, group: &str, resource: &str) -> String {
    let hooks = format!("webhooks: [{{name: {name}, rules: {}}}]", rules(group, resource));
    object(ADMISSION, "MutatingWebhookConfiguration", "hooks", &hooks)
}

fn tainted() -> String {
    node("a", "", "taints: [{key: team, effect: NoSchedule}]")
}

fn action(config: &str, stored: &str, subject: &str) -> Action {
    judge_with(config, &cluster(stored), subject)[0].action
}

#[test]
fn a_known_webhook_excuses_only_what_it_can_change() {
    let (vpa, large) = (webhook("vpa.k8s.io", "", "pods"), deployment("api", "resources: {requests: {cpu: 9}}", ""));
    assert_eq!(action("", &(node("a", "", "") + &vpa), &large), Action::Warn);
    assert_eq!(action("", &(tainted() + &vpa), &deployment("api", "", "")), Action::Deny);
    assert_eq!(action("harmlessWebhooks: [vpa.k8s.io]", &(node("a", "", "") + &vpa), &large), Action::Deny);
}

#[test]
fn the_configuration_says_what_an_unknown_one_changes() {
    let (stored, api) = (tainted() + &webhook("own.example.com", "", "pods"), deployment("api", "", ""));
    assert_eq!(action("", &stored, &api), Action::Warn);
    assert_eq!(action("mutators: {'*.example.com': [size]}", &stored, &api), Action::Deny);
    assert_eq!(action("mutators: {'*': [], own.example.com: [tolerations]}", &stored, &api), Action::Warn);

    let told = |config| Engine::new(Config::parse(config).unwrap()).unknown_mutators(&cluster(&stored)).concat();
    assert_says(&told(""), &["the mutating webhook own.example.com", r#"`mutators: {"own.example.com": []}`"#]);
    assert_eq!(told(r#"mutators: {"own.example.com": []}"#), "");
}

#[test]
fn a_policy_counts_where_it_is_bound() {
    let constraints = format!("spec: {{matchConstraints: {{resourceRules: {}}}}}", rules("", "pods"));
    let policy = tainted() + &object(ADMISSION, "MutatingAdmissionPolicy", "tolerate", &constraints);
    let bound = |app: &str| {
        let spec = format!(
            "spec: {{policyName: tolerate, matchResources: {{objectSelector: {{matchLabels: {{app: {app}}}}}}}}}"
        );
        policy.clone() + &object(ADMISSION, "MutatingAdmissionPolicyBinding", "all", &spec)
    };
    let api = deployment("api", "", "");
    assert_says(&caught("schedule/taint", &bound("api"), &api), &["Suspect Warn", "MutatingAdmissionPolicy tolerate"]);
    assert_eq!(action("", &bound("other"), &api), Action::Deny);
    assert_eq!(action("", &policy, &api), Action::Deny);
}

#[test]
fn a_cron_jobs_pods_pass_through_its_job() {
    let stored = tainted() + &webhook("jobs.example.com", "batch", "jobs");
    let pods = "template: {spec: {containers: [{name: main}]}}";
    let cron = object("batch/v1", "CronJob", "sweep", &format!("spec: {{jobTemplate: {{spec: {{{pods}}}}}}}"));
    assert_eq!(action("", &stored, &cron), Action::Warn);

    // A Job has passed that webhook by the time that ours validates it, but one in a file has not.
    let job = object("batch/v1", "Job", "sweep", &format!("spec: {{{pods}}}"));
    assert_eq!(action("", &stored, &job), Action::Deny);
    let checked = Engine::new(Config::default()).check(&Change::creating(parse(&job)), &cluster(&stored));
    assert_eq!(checked.findings[0].1.action, Action::Warn);
}
