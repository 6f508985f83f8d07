use foregate_model::{Kind, ObjectRef};
use foregate_testing::EditText;
use jiff::SignedDuration;

use super::{Awaited, Round, Waiter};
use crate::Engine;
use crate::config::Config;
use crate::rules::testing::ingress::{class, ingress};
use crate::rules::testing::status::*;
use crate::rules::testing::{annotated, assert_says, deployment, job, node, object, pin, service};
use crate::why::Question;

const API: (Kind, &str) = (Kind::Deployment, "api");
const AVAILABLE: &str = "replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1";

#[derive(Debug, PartialEq)]
enum End {
    Done(i64),
    Failed(i64),
    Timeout,
}

/// Plays five minutes. Each picture holds from its second on.
fn play(subject: (Kind, &str), pictures: &[(i64, &str)]) -> (End, Round) {
    let engine = Engine::new(Config::default());
    let id = ObjectRef::new(subject.0, "default", subject.1);
    let mut waiter = Waiter::new(&engine, vec![Awaited { id, is_needed: true, may_be_gone: false }]);
    let pictures: Vec<_> = pictures.iter().map(|(from, yaml)| (*from, at_noon(yaml))).collect();
    for second in (0..).step_by(5) {
        let mut cluster = pictures.iter().rfind(|(from, _)| *from <= second).unwrap().1.clone();
        cluster.as_of += SignedDuration::from_secs(second);
        let round = waiter.look_at(cluster);
        let end = match second {
            _ if round.is_done() => End::Done(second),
            _ if !round.failures().is_empty() => End::Failed(second),
            300.. => End::Timeout,
            _ => continue,
        };
        return (end, round);
    }
    unreachable!()
}

fn end(yaml: &str) -> End {
    play(API, &[(0, yaml)]).0
}

fn crashed_after(restarts: u32) -> String {
    young(&pod("api-1", &crashed("exitCode: 1").edit("restartCount: 4", &format!("restartCount: {restarts}"))))
}

fn pending(message: &str) -> String {
    let status = format!("phase: Pending, conditions: [{{type: PodScheduled, status: 'False', message: '{message}'}}]");
    young(&pod("api-1", &status).edit("nodeName: a, ", ""))
}

#[test]
fn a_rollout_is_done_when_its_own_generation_is_available_and_stays_so() {
    let rolled_out =
        |status: &str| with_status(status, &app("", "")).edit_first("metadata: {", "metadata: {generation: 2, ");
    assert_eq!(end(&rolled_out(&format!("observedGeneration: 2, {AVAILABLE}"))), End::Done(10));
    assert_eq!(end(&rolled_out(&format!("observedGeneration: 1, {AVAILABLE}"))), End::Timeout);
    let beside_old = AVAILABLE.edit_first("replicas: 1", "replicas: 2");
    assert_eq!(end(&rolled_out(&format!("observedGeneration: 2, {beside_old}"))), End::Timeout);
}

#[test]
fn a_container_that_has_just_been_restarted_must_stay_up_for_longer() {
    let after_run = |times| {
        let status = ready(&restarted(1, times, "exitCode: 1"));
        end(&(with_status(AVAILABLE, &app("", "")) + &pod("api-1", &status)))
    };
    assert_eq!([after_run(("11:59", "11:59")), after_run(("11:30", "11:30"))], [End::Done(30), End::Done(10)]);
}

#[test]
fn a_stateful_set_leaves_the_pods_below_its_partition() {
    let set = |strategy: &str| {
        let status = AVAILABLE.edit("updatedReplicas: 1", "updatedReplicas: 0");
        let set = with_status(&status, &app("", "")).edit("Deployment", "StatefulSet");
        play(
            (Kind::StatefulSet, "api"),
            &[(0, &set.edit("template:", &format!("updateStrategy: {{{strategy}}}, template:")))],
        )
        .0
    };
    assert_eq!(
        [set("rollingUpdate: {partition: 1}"), set("type: OnDelete"), set("")],
        [End::Done(10), End::Done(10), End::Timeout]
    );
}

#[test]
fn an_absent_image_is_final_and_a_registry_that_is_away_gets_time() {
    let pulling = |message: &str| end(&(app("", "") + &pod("api-1", &waiting("ErrImagePull", message))));
    assert_eq!([pulling("not found"), pulling("i/o timeout")], [End::Failed(10), End::Failed(120)]);
}

#[test]
fn the_crashes_of_an_earlier_revision_do_not_count() {
    let revision = |hash: &str, number: u32| {
        let name = format!("api-{hash}, ownerReferences: [{{apiVersion: apps/v1, kind: Deployment, name: api}}]");
        annotated(
            &object("apps/v1", "ReplicaSet", &name, ""),
            &format!("deployment.kubernetes.io/revision: '{number}'"),
        )
    };
    let crashing = app("", "") + &crashed_after(9) + &revision("5d", 2);
    assert_eq!(end(&(crashing.clone() + &revision("7e", 1))), End::Failed(5));
    assert_eq!(end(&(crashing + &revision("7e", 3))), End::Timeout);
}

#[test]
fn a_crash_counts_only_in_a_run_that_began_after_its_neighbours_were_up() {
    let database =
        deployment("db", "", "") + &young(&pod("db-1", "phase: Pending")).edit("name: api-5d", "name: db-5d");
    let with = |restarts: u32, neighbour: &str| app("", "") + &crashed_after(restarts) + neighbour;
    assert_eq!(play(API, &[(0, &with(1, "")), (15, &with(2, "")), (35, &with(3, ""))]).0, End::Failed(40));
    // The status of a run that began too early comes a moment after the database is up.
    assert_eq!(play(API, &[(0, &with(2, &database)), (50, &with(2, "")), (55, &with(3, ""))]).0, End::Timeout);
    assert_eq!(
        play(API, &[(0, &with(1, &database)), (35, &with(3, &database)), (50, &with(3, "")), (75, &with(4, ""))]).0,
        End::Failed(80)
    );
}

#[test]
fn a_job_may_fail_as_often_as_it_allows() {
    let failing = job("api", "", "restartPolicy: OnFailure")
        + &node("a", "", "")
        + &crashed_after(5)
            .edit("apiVersion: apps/v1, kind: ReplicaSet, name: api-5d", "apiVersion: batch/v1, kind: Job, name: api");
    let ended = |how: &str| with_status(&format!("conditions: [{{type: {how}, status: 'True'}}]"), &failing);
    assert_eq!(play((Kind::Job, "api"), &[(0, &failing), (200, &ended("Complete"))]).0, End::Done(200));
    assert_eq!(play((Kind::Job, "api"), &[(0, &failing), (200, &ended("Failed"))]).0, End::Failed(205));
}

#[test]
fn a_secret_is_waited_for_while_its_maker_has_not_failed() {
    let lacking = app("envFrom: [{secretRef: {name: login}}]", "")
        + &pod("api-1", &waiting("CreateContainerConfigError", r#"secret "login" not found"#));
    assert_eq!(end(&lacking), End::Failed(10));
    assert_eq!(end(&(lacking.clone() + &external_secret(""))), End::Timeout);
    assert_eq!(end(&(lacking + &external_secret(CANNOT_SYNC))), End::Failed(45));
}

#[test]
fn a_node_is_waited_for_while_something_can_launch_it() {
    let large = app("resources: {requests: {cpu: 8}}", "") + &pending("1 Insufficient cpu");
    let pool = node_pool(IS_READY) + &node_class(IS_READY);
    assert_eq!(end(&large), End::Failed(10));
    assert_eq!(end(&(large.clone() + &pool)), End::Timeout);
    assert_eq!(
        end(&(large.clone() + &event("Pod/api-1", "TriggeredScaleUp", "", 1, ("11:59", "11:59")))),
        End::Timeout
    );
    assert_eq!(end(&(large + &node_pool(IS_READY) + &node_class(NO_SUBNETS))), End::Failed(45));
}

#[test]
fn a_route_is_done_only_with_the_endpoints_of_its_service() {
    let door = ingress("door", "traefik", "", "Prefix / api:80")
        + &class("traefik", "controller: traefik.io/ingress-controller");
    let front = service("api", "selector: {app: api}, ports: [{port: 80}]");
    let slice = object(
        "discovery.k8s.io/v1",
        "EndpointSlice",
        "api-x, labels: {kubernetes.io/service-name: api}",
        "endpoints: [{}]",
    );
    let end = |yaml: String| play((Kind::Ingress, "door"), &[(0, &(door.clone() + &yaml))]).0;
    assert_eq!(end(front.clone() + &app("", "") + &slice), End::Done(0));
    assert_eq!(end(front.clone() + &app("", "")), End::Timeout);
    assert_eq!(end(front.clone() + &app("", "") + &crashed_after(9)), End::Failed(5));
    assert_eq!(end(front), End::Failed(10));
    assert_eq!(end(app("", "")), End::Failed(45));
}

#[test]
fn a_claim_that_no_pod_uses_need_not_be_bound() {
    let claim = |mode: &str| {
        let class = object(
            "storage.k8s.io/v1",
            "StorageClass",
            "disk",
            &format!("provisioner: a.test, volumeBindingMode: {mode}"),
        );
        let claim =
            object("v1", "PersistentVolumeClaim", "data", "spec: {storageClassName: disk}, status: {phase: Pending}");
        play((Kind::PersistentVolumeClaim, "data"), &[(0, &(class + &claim))]).0
    };
    assert_eq!([claim("WaitForFirstConsumer"), claim("Immediate")], [End::Done(0), End::Timeout]);
}

#[test]
fn at_the_timeout_a_finding_says_what_was_waited_for() {
    let slow = app("", "") + &young(&pod("api-1", &waiting("ContainerCreating", "")));
    let (end, round) = play(API, &[(0, &slow)]);
    assert_eq!(end, End::Timeout);
    let engine = Engine::new(Config::default());
    let unfinished = round.at_timeout(SignedDuration::from_mins(5));
    let mut answer = engine.why(&Question::Awaited(vec![unfinished[0].object.clone()]), &round.cluster).unwrap();
    engine.add_unfinished(&unfinished, &round.cluster, &mut answer);
    let cause = answer.cause.unwrap();
    assert_eq!(cause.rule, Some("status/unfinished"));
    assert_says(&(cause.message + &cause.fix), &["is not done after 5", "pod api-1 is ContainerCreating", "--timeout"]);
    pin(&deployment("api", "", ""), &answer.batch.findings);
}
