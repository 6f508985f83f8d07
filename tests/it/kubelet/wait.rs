//! `wait` on every case of `cases.yaml`, and on those of `wait.yaml`, whose faults no spec shows.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Application, cases, create_all, images, web_server};
use crate::support::manifests::stream;
use crate::support::node::{self, Node};
use crate::support::process::Run;
use crate::support::{ControlPlane, eventually, foregate, setting};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Story {
    name: String,
    /// The rule that must be named as the cause. Without one, the application works.
    cause: Option<String>,
    /// What the report must say.
    #[serde(default)]
    says: Vec<String>,
    /// What it must keep to itself.
    #[serde(default)]
    hides: Vec<String>,
    /// An earlier revision, which is there until it has this text in a pod's status.
    earlier: Option<(Value, String)>,
    now: Value,
    /// Objects that come after this many seconds.
    later: Option<(u64, Vec<Value>)>,
    #[serde(default)]
    flags: Vec<String>,
}

pub struct Trial {
    pub name: String,
    pub run: Run,
    pub took: Duration,
    /// Of `kubectl rollout status`, if `FOREGATE_COMPARE` is set: whether it passed, and how long it took.
    pub of_kubectl: Option<(bool, Duration)>,
}

impl Trial {
    /// Waits for objects that have just been applied.
    pub fn of(name: &str, objects: &[Value], flags: &[String], plane: &ControlPlane) -> Self {
        let started = Instant::now();
        let compare = || {
            let workload = objects.iter().rfind(|each| each["kind"] == "Deployment")?;
            let [namespace, name] = ["namespace", "name"].map(|key| workload["metadata"][key].as_str().unwrap());
            let seconds = setting("FOREGATE_COMPARE", 0);
            let command = format!("rollout status deploy/{name} -n {namespace} --timeout={seconds}s");
            (seconds > 0).then(|| (plane.kubectl(&command).code == 0, started.elapsed()))
        };
        std::thread::scope(|scope| {
            let comparison = scope.spawn(compare);
            let mut arguments =
                vec!["wait", "-f", "-", "--format=json", "--kubeconfig", plane.kubeconfig.to_str().unwrap()];
            arguments.extend(flags.iter().map(String::as_str));
            let run = foregate(&arguments, &stream(objects));
            Self { name: name.to_owned(), run, took: started.elapsed(), of_kubectl: comparison.join().unwrap() }
        })
    }

    pub fn cause(&self) -> Value {
        serde_json::from_str::<Value>(&self.run.stdout).unwrap_or_default()["cause"].take()
    }

    pub fn print(&self) {
        let of_kubectl = self.of_kubectl.map(|(passed, took)| format!(" (kubectl: {passed}, {} s)", took.as_secs()));
        let cause = self.cause();
        let [rule, message] = ["rule", "message"].map(|key| cause[key].as_str().unwrap_or("-"));
        let (name, code, seconds) = (&self.name, self.run.code, self.took.as_secs());
        println!("{name}: exit {code} after {seconds} s{}: {rule} {message:.200}", of_kubectl.unwrap_or_default());
    }

    fn complaint(&self) -> String {
        format!("{}: exit {}\n{}{:.6000}", self.name, self.run.code, self.run.stderr, self.run.stdout)
    }
}

/// Runs the jobs on several threads, and returns what each has to complain of.
pub fn in_parallel(jobs: Vec<Box<dyn FnOnce() -> Option<String> + Send + '_>>) -> Vec<String> {
    let queue = Mutex::new(jobs.into_iter());
    let next = || queue.lock().unwrap().next();
    std::thread::scope(|scope| {
        let work = || std::iter::from_fn(next).filter_map(|job| job()).collect::<Vec<_>>();
        let threads: Vec<_> = (0..setting("FOREGATE_AT_ONCE", 24)).map(|_| scope.spawn(work)).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// A pod that is left to crash would slow the node down for the others.
pub fn remove(namespace: &str, plane: &ControlPlane) {
    plane.call("DELETE", &format!("/api/v1/namespaces/{namespace}"), &Value::Null);
}

fn try_case(application: &Application, plane: &ControlPlane) -> Option<String> {
    let refusal = create_all(&application.objects, plane);
    // It need not wait long for a fault that looks like a slow start. It must still name it.
    let timeout = format!("--timeout={}s", if application.is_broken { 60 } else { 300 });
    let trial = Trial::of(&application.name(), &application.objects, &["--images".to_owned(), timeout], plane);
    trial.print();
    remove(&application.namespace, plane);
    let is_right = if application.is_broken {
        let findings = serde_json::from_str::<Value>(&trial.run.stdout).unwrap_or_default()["findings"].to_string();
        // What the API server refuses does not exist, and kubectl has said why.
        trial.run.code == 1
            && (!refusal.is_empty()
                || trial.cause()["rule"] == application.case.rule
                || findings.contains(&application.case.seen))
    } else {
        trial.run.code == 0
    };
    (!is_right).then(|| trial.complaint())
}

fn try_story(story: &Story, plane: &ControlPlane) -> Option<String> {
    let namespace = story.name.as_str();
    let objects = web_server(namespace, &[&story.now]);
    // Unlike a plain apply, this does not race the controller for the default ServiceAccount.
    let apply = |objects: &[Value]| plane.run("kubectl", "apply --server-side -f -", &stream(objects)).ok();
    if let Some((earlier, text)) = &story.earlier {
        apply(&web_server(namespace, &[earlier]));
        let pods = || plane.get(&format!("/api/v1/namespaces/{namespace}/pods"))["items"].to_string();
        eventually(&format!("{namespace} has its earlier revision"), || pods().contains(text).then_some(()));
    }
    apply(&objects);
    let trial = std::thread::scope(|scope| {
        if let Some((seconds, later)) = &story.later {
            scope.spawn(move || {
                std::thread::sleep(Duration::from_secs(*seconds));
                plane.run("kubectl", &format!("apply -n {namespace} -f -"), &stream(later)).ok();
            });
        }
        Trial::of(namespace, &objects, &story.flags, plane)
    });
    trial.print();
    remove(namespace, plane);
    let text = &trial.run.stdout;
    let is_right = trial.run.code == i32::from(story.cause.is_some())
        && trial.cause()["rule"] == json!(story.cause)
        && story.says.iter().all(|words| text.contains(words))
        && !story.hides.iter().any(|words| text.contains(words) || trial.run.stderr.contains(words));
    (!is_right).then(|| trial.complaint())
}

#[test]
#[ignore = "needs the namespaces of tests/kubelet.sh"]
fn every_broken_application_fails_with_its_cause_and_no_working_one_fails() {
    let plane = ControlPlane::for_node(node::ADDRESS);
    let _node = Node::start(&plane);
    let _registries = images::serve();
    let maker = crate::support::manifests::definition("external-secrets.io/v1", "ExternalSecret", "Namespaced");
    plane.apply(&maker.to_string()).ok();
    eventually("its kind is served", || (plane.kubectl("get externalsecrets").code == 0).then_some(()));
    let stories: Vec<Story> = serde_saphyr::from_str(include_str!("wait.yaml")).unwrap();
    let cases = cases();
    let applications = Application::all_of(&cases);

    let plane = &plane;
    let mut jobs: Vec<Box<dyn FnOnce() -> Option<String> + Send>> = Vec::new();
    let only = std::env::var("FOREGATE_ONLY").unwrap_or_default();
    let is_wanted = |name: &str| only.is_empty() || only.split(',').any(|each| each == name);
    for story in stories.iter().filter(|each| is_wanted(&each.name)) {
        jobs.push(Box::new(move || try_story(story, plane)));
    }
    for application in applications.iter().filter(|each| is_wanted(&each.namespace)) {
        jobs.push(Box::new(move || try_case(application, plane)));
    }
    let wrong = in_parallel(jobs);
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}
