use foregate_cluster::dry_runs::PodDryRun;
use foregate_model::{Kind, Object};

use crate::change::Change;
use crate::config::Config;
use crate::rules::testing::*;
use crate::{Action, Engine};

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
    judge_with(config, &cluster(stored), subject)[0].action()
}

fn large() -> String {
    deployment("api", "resources: {requests: {cpu: 9}}", "")
}

fn vertical_scaler(target: &str, mode: &str) -> String {
    let spec = format!(
        "spec: {{targetRef: {{apiVersion: apps/v1, kind: Deployment, name: {target}}}, updatePolicy: {{updateMode: '{mode}'}}}}"
    );
    object("autoscaling.k8s.io/v1", "VerticalPodAutoscaler", "sizer", &spec)
}

/// Kyverno's webhook, and a ClusterPolicy with one rule.
fn kyverno(resources: &str, mutate: &str) -> String {
    let rule = format!("{{name: one, match: {{any: [{{resources: {resources}}}]}}, {mutate}}}");
    webhook("mutate.kyverno.svc-fail", "", "pods")
        + &object("kyverno.io/v1", "ClusterPolicy", "defaults", &format!("spec: {{rules: [{rule}]}}"))
}

fn merging(patch: &str) -> String {
    format!("mutate: {{patchStrategicMerge: {patch}}}")
}

const PODS: &str = "{kinds: [Pod]}";
const TOLERATE: &str = "{spec: {tolerations: [{key: team, operator: Exists}]}}";

fn on_tainted_node(mutators: &str) -> Action {
    action("", &(tainted() + mutators), &deployment("api", "", ""))
}

#[test]
fn the_vertical_autoscaler_excuses_only_the_size_of_its_targets() {
    let installed = node("a", "", "") + &webhook("vpa.k8s.io", "", "pods");
    let with = |target: &str, mode: &str| installed.clone() + &vertical_scaler(target, mode);
    assert_eq!(action("", &with("api", "Auto"), &large()), Action::Warn);
    assert_eq!(action("harmlessWebhooks: [vpa.k8s.io]", &with("api", "Auto"), &large()), Action::Deny);
    assert_eq!(action("", &with("api", "Off"), &large()), Action::Deny);
    assert_eq!(action("", &with("other", "Auto"), &large()), Action::Deny);
    assert_eq!(action("", &installed, &large()), Action::Deny);
    assert_eq!(on_tainted_node(&(webhook("vpa.k8s.io", "", "pods") + &vertical_scaler("api", "Auto"))), Action::Deny);
}

#[test]
fn an_engine_with_no_policy_excuses_nothing() {
    assert_eq!(on_tainted_node(&webhook("mutate.kyverno.svc-fail", "", "pods")), Action::Deny);
    assert_eq!(on_tainted_node(&webhook("mutation.gatekeeper.sh", "*", "'*'")), Action::Deny);
    assert_eq!(on_tainted_node(&kyverno(PODS, "validate: {pattern: {spec: {tolerations: '?*'}}}")), Action::Deny);
}

#[test]
fn a_kyverno_rule_excuses_what_it_writes() {
    let stored = tainted() + &kyverno(PODS, &merging(TOLERATE));
    let said = caught("schedule/taint", &stored, &deployment("api", "", ""));
    assert_says(&said, &["Suspect Warn", "Kyverno's ClusterPolicy defaults", "spec.tolerations"]);
    assert_eq!(on_tainted_node(&kyverno(PODS, &merging("{metadata: {labels: {+(team): shop}}}"))), Action::Deny);

    let patching = |path: &str| format!("mutate: {{patchesJson6902: '[{{op: add, path: {path}, value: x}}]'}}");
    assert_eq!(on_tainted_node(&kyverno(PODS, &patching("/spec/tolerations/-"))), Action::Warn);
    assert_eq!(on_tainted_node(&kyverno(PODS, &patching("/spec/dnsPolicy"))), Action::Deny);
}

#[test]
fn a_kyverno_rule_excuses_the_pods_that_it_matches() {
    for (resources, expected) in [
        ("{kinds: [Pod], namespaces: ['def*']}", Action::Warn),
        ("{kinds: [Pod], namespaces: [batch]}", Action::Deny),
        ("{kinds: [v1/Pod], selector: {matchLabels: {app: api}}}", Action::Warn),
        ("{kinds: [Pod], selector: {matchLabels: {app: other}}}", Action::Deny),
        ("{kinds: [Pod], selector: {matchLabels: {app: '*'}}}", Action::Warn),
        ("{kinds: [Pod], names: ['api-*']}", Action::Warn),
        ("{kinds: [Pod], names: ['web-*']}", Action::Deny),
        ("{kinds: ['*']}", Action::Warn),
        ("{kinds: [Service]}", Action::Deny),
    ] {
        assert_eq!(on_tainted_node(&kyverno(resources, &merging(TOLERATE))), expected, "{resources}");
    }
    let excluding = |whom: &str| kyverno(PODS, &format!("exclude: {{any: [{whom}]}}, {}", merging(TOLERATE)));
    assert_eq!(on_tainted_node(&excluding("{resources: {namespaces: [default]}}")), Action::Deny);
    assert_eq!(on_tainted_node(&excluding("{resources: {namespaces: [default]}, roles: [admin]}")), Action::Warn);
}

#[test]
fn a_rule_that_cannot_be_understood_excuses_everything_in_its_pods() {
    let computed = "mutate: {patchesJson6902: '{{ patches }}'}";
    assert_eq!(on_tainted_node(&kyverno(PODS, computed)), Action::Warn);
    assert_eq!(on_tainted_node(&kyverno("{kinds: [Pod], namespaces: [batch]}", computed)), Action::Deny);
}

#[test]
fn policies_that_cannot_be_read_leave_the_engine_unknown() {
    let mut stored = cluster(&(tainted() + &webhook("mutate.kyverno.svc-fail", "", "pods")));
    stored.knowledge.mark_unreadable(Kind::ClusterPolicy, "forbidden");
    assert_eq!(judge_with("", &stored, &deployment("api", "", ""))[0].action(), Action::Warn);
    assert_eq!(Engine::new(Config::default()).weakening_mutators(&stored).len(), 1);
}

#[test]
fn default_requests_make_no_pod_smaller() {
    let sizing = |requests: &str| {
        let patch = format!("{{spec: {{containers: [{{(name): '*', resources: {{requests: {requests}}}}}]}}}}");
        node("a", "", "") + &kyverno(PODS, &merging(&patch))
    };
    assert_eq!(action("", &sizing("{+(cpu): 100m}"), &large()), Action::Deny);
    assert_eq!(action("", &sizing("{cpu: 100m}"), &large()), Action::Warn);
    let only_limited = deployment("api", "resources: {limits: {cpu: 9}}", "");
    assert_eq!(action("", &sizing("{+(cpu): 100m}"), &only_limited), Action::Warn);
}

#[test]
fn a_label_excuses_only_where_a_fargate_profile_asks_for_it() {
    let labelling = |key: &str| {
        let profile = fargate::profile("namespace: default, labels: {compute: fargate}");
        tainted() + &profile + &kyverno(PODS, &merging(&format!("{{metadata: {{labels: {{{key}: fargate}}}}}}")))
    };
    assert_eq!(action("", &labelling("compute"), &deployment("api", "", "")), Action::Warn);
    assert_ne!(action("", &labelling("team"), &deployment("api", "", "")), Action::Warn);
}

#[test]
fn a_gatekeeper_mutator_excuses_its_location() {
    let assign = |location: &str, namespace: &str| {
        let spec = format!(
            "spec: {{applyTo: [{{groups: [''], kinds: [Pod], versions: [v1]}}], match: {{namespaces: [{namespace}]}}, \
             location: '{location}', parameters: {{assign: {{value: x}}}}}}"
        );
        webhook("mutation.gatekeeper.sh", "*", "'*'") + &object("mutations.gatekeeper.sh/v1", "Assign", "set", &spec)
    };
    assert_eq!(on_tainted_node(&assign("spec.tolerations", "default")), Action::Warn);
    assert_eq!(on_tainted_node(&assign("spec.tolerations", "batch")), Action::Deny);
    assert_eq!(on_tainted_node(&assign("spec.containers[name:*].imagePullPolicy", "default")), Action::Deny);
}

#[test]
fn an_expression_excuses_the_fields_that_it_names() {
    let policy = |mutation: &str| {
        let spec =
            format!("spec: {{matchConstraints: {{resourceRules: {}}}, mutations: [{mutation}]}}", rules("", "pods"));
        webhook("mpol.mutate.kyverno.svc-fail", "", "pods")
            + &object("policies.kyverno.io/v1alpha1", "MutatingPolicy", "set", &spec)
    };
    let applying = |expression: &str| policy(&format!("{{applyConfiguration: {{expression: {expression:?}}}}}"));
    let patching = |expression: &str| policy(&format!("{{jsonPatch: {{expression: {expression:?}}}}}"));
    for (stored, expected) in [
        (applying("Object{spec: Object.spec{tolerations: [Object.spec.tolerations{key: 'team'}]}}"), Action::Warn),
        (applying("Object{metadata: Object.metadata{labels: {'team': 'shop'}}}"), Action::Deny),
        (applying("Object{spec: variables.spec}"), Action::Warn),
        (patching("[JSONPatch{op: 'add', path: '/spec/tolerations/-', value: variables.own}]"), Action::Warn),
        (patching("[JSONPatch{op: 'add', path: '/spec/dnsPolicy', value: 'None'}]"), Action::Deny),
        (patching("variables.patches"), Action::Warn),
    ] {
        assert_eq!(on_tainted_node(&stored), expected, "{stored}");
    }
}

#[test]
fn a_dry_run_settles_what_an_unknown_webhook_holds_back() {
    let api = deployment("api", "", "");
    let after = |answer: PodDryRun| {
        let mut stored = cluster(&(tainted() + &webhook("own.example.com", "", "pods")));
        stored.dry_runs.insert(parse(&api)[0].id(), answer);
        let findings = forecast(&Engine::new(Config::default()), &api, None, &stored).findings;
        findings.iter().map(describe).collect::<String>()
    };
    let created = |manifest: &str| match parse(manifest).remove(0) {
        Object::Workload(workload) => PodDryRun::Created(workload),
        other => panic!("{other:?}"),
    };
    assert_says(&after(created(&api)), &["Fails Deny", "still had this fault"]);
    assert_eq!(after(created(&deployment("api", "", "tolerations: [{operator: Exists}]"))), "");
    assert_says(&after(PodDryRun::Failed("it was refused".to_owned())), &["Suspect Warn", "since it was refused"]);
}

#[test]
fn the_configuration_says_what_an_unknown_one_changes() {
    let (stored, api) = (tainted() + &webhook("own.example.com", "", "pods"), deployment("api", "", ""));
    assert_eq!(action("", &stored, &api), Action::Warn);
    assert_eq!(action("mutators: {'*.example.com': [size]}", &stored, &api), Action::Deny);
    assert_eq!(action("mutators: {'*': [], own.example.com: [tolerations]}", &stored, &api), Action::Warn);

    let told = |config| -> String {
        let unknown = Engine::new(Config::parse(config).unwrap()).weakening_mutators(&cluster(&stored));
        unknown.iter().map(|mutator| mutator.explanation()).collect()
    };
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
    assert_eq!(checked.findings[0].action(), Action::Warn);
}
