//! Shapes of one namespace that invite quadratic work, each at its size and at four times that.

mod files;
mod objects;

use std::process::Command;

use serde_json::json;

use self::files::Files;
use self::objects::*;
use crate::files::write;
use crate::generate::{self, App, Size};
use crate::median;
use crate::support::assert_says;
use crate::support::manifests::with;
use crate::support::process::run;

const CLEAN: &str = "0 errors and 0 warnings";

/// Its name, its size, what its output must say, and what writes its files and gives its arguments.
type Shape = (&'static str, usize, &'static str, fn(&Files) -> String);

const SHAPES: [Shape; 28] = [
    ("`check`: applications, each with a NetworkPolicy that selects by `matchExpressions`", 200, CLEAN, |files| {
        files.check([], files.each(|app| vec![app.deployment(), app.service(), policy(app, "In")]))
    }),
    ("`check`: the same, where each policy selects by `Exists`", 200, CLEAN, |files| {
        let marked = |app: &App| {
            with(app.deployment(), json!({"spec": {"template": {"metadata": {"labels": {&app.name: "here"}}}}}))
        };
        files.check([], files.each(|app| vec![marked(app), app.service(), policy(app, "Exists")]))
    }),
    ("`check`: Deployments and as many Services, all with one selector", 50, CLEAN, |files| {
        let shared = json!({"app.kubernetes.io/name": null, "app.kubernetes.io/instance": null, "tier": "web"});
        let labelled = json!({"spec": {"template": {"metadata": {"labels": {"tier": "web"}}}}});
        files.check(
            [],
            files.each(|app| {
                vec![
                    with(app.deployment(), labelled.clone()),
                    with(app.service(), json!({"spec": {"selector": shared}})),
                ]
            }),
        )
    }),
    ("`audit`: running StatefulSets, each with anti-affinity to itself", 750, CLEAN, |files| {
        format!("audit {}", files.cluster(files.each(|app| files.stateful(app))))
    }),
    ("`check`: the same StatefulSets, applied again", 750, CLEAN, |files| {
        files.check(files.each(|app| files.stateful(app)), files.each(|app| files.stateful(app)[..2].to_vec()))
    }),
    ("`check`: Services that select nothing, beside as many Deployments", 1_000, "service/selector", |files| {
        let lost = |app: &App| json!({"spec": {"selector": {"app.kubernetes.io/name": format!("gone-{}", app.index), "app.kubernetes.io/instance": null}}});
        files.check([], files.each(|app| vec![app.deployment(), with(app.service(), lost(app))]))
    }),
    ("`check`: Deployments with claims, over twice as many local volumes", 250, CLEAN, |files| {
        let class = json!({"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": "local"}, "provisioner": "kubernetes.io/no-provisioner", "volumeBindingMode": "WaitForFirstConsumer"});
        let volumes = (0..2 * files.size.apps).map(|index| local_volume(index, index % files.size.nodes));
        files.check(volumes.chain([class]), files.each(claiming))
    }),
    ("`fix`: one `List`, with a repair in each item", 100, "repairs to make", |files| {
        let slip = |app: &App| with(app.service(), json!({"spec": {"ports": [{"port": 80}]}}));
        let list = json!({"apiVersion": "v1", "kind": "List", "items": files.each(|app| vec![slip(app)])});
        let file = write(&files.name("list.yaml"), [generate::yaml(&list, 0)]);
        format!("fix --diff {file} {}", files.cluster(files.each(|app| vec![app.deployment()])))
    }),
    ("`fix`: one file, with a repair in each document", 500, "repairs to make", |files| {
        let slips =
            files.each(|app| vec![app.deployment(), with(app.service(), json!({"spec": {"ports": [{"port": 80}]}}))]);
        files.check([], slips).replacen("check", "fix --diff", 1)
    }),
    ("`check`: members of one IngressGroup", 500, CLEAN, |files| {
        files.check([], files.each(|app| vec![app.deployment(), app.service(), app.grouped_ingress()]))
    }),
    ("`check`: HTTPRoutes of one Gateway", 500, CLEAN, |files| {
        files.check(generate::gateway(), files.each(|app| vec![app.deployment(), app.service(), app.route()]))
    }),
    ("`check`: applications, each with an autoscaler and a disruption budget", 500, CLEAN, |files| {
        let metrics = json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1beta1.metrics.k8s.io"}});
        files.check(
            [metrics],
            files.each(|app| {
                vec![with(app.deployment(), json!({"spec": {"replicas": null}})), scaler(app), budget(app)]
            }),
        )
    }),
    ("`check`: applications that each dial the first through a NetworkPolicy", 200, CLEAN, |files| {
        let dialling = |app: &App| {
            with_container(app.deployment(), json!({"env": [{"name": "API_URL", "value": "http://app-0:80"}]}))
        };
        files.check([], files.each(|app| vec![dialling(app), app.service(), policy(app, "In")]))
    }),
    ("`check`: Deployments whose images a snapshot knows", 500, CLEAN, |files| {
        files.check(files.each(|app| vec![image(app)]), files.each(|app| vec![app.deployment(), app.service()]))
    }),
    ("`audit`: Deployments whose pods crash, each with Events", 500, "status/crash-loop", |files| {
        format!("audit {}", files.cluster(files.each(|app| files.crashing(app))))
    }),
    ("`why`: a URL, among the members of one IngressGroup", 500, "Pod team-0/app-7-", |files| {
        let members = files.each(|app| [files.running(app), vec![app.grouped_ingress(), policy(app, "In")]].concat());
        format!("why https://app-7.example.com/ {}", files.cluster(members))
    }),
    ("`whatif`: a zone is drained, and each application has a budget", 500, "team-0/app-", |files| {
        let apps = files.each(|app| [files.running(app), vec![budget(app)]].concat());
        format!("whatif --drain topology.kubernetes.io/zone=eu-west-1a {}", files.cluster(apps))
    }),
    ("`whatif`: a zone is lost, and the StatefulSets have anti-affinity", 750, "team-0/app-", |files| {
        format!(
            "whatif --lose topology.kubernetes.io/zone=eu-west-1a {}",
            files.cluster(files.each(|app| files.stateful(app)))
        )
    }),
    ("`whatif`: a ConfigMap that every Deployment reads is deleted", 500, "reference/config-map", |files| {
        format!("whatif --delete configmap/settings -n team-0 {}", files.cluster(files.each(|app| files.running(app))))
    }),
    ("`check`: custom resources, with a CRD schema for every ten", 1_000, CLEAN, |files| {
        let kind = |index: usize| format!("Pipeline{}", index / 10);
        let definitions = (0..files.size.apps).step_by(10).map(|index| pipeline_definition(&kind(index)));
        files.check([], definitions.chain(files.each(|app| vec![pipeline(app, &kind(app.index), 5)])).collect())
    }),
    ("`check`: items of one list with keys, under a CRD schema", 2_000, CLEAN, |files| {
        files
            .check([], vec![pipeline_definition("Pipeline"), pipeline(&files.size.app(1), "Pipeline", files.size.apps)])
    }),
    ("`check`: declared kinds, of which one has pods and needs what the other makes", 250, CLEAN, |files| {
        let config = write(&files.name("config.json"), [rows().to_string()]);
        format!("{} --config {config}", files.check([], files.each(declared)))
    }),
    ("`check`: Istio's VirtualServices on one Gateway, each with a DestinationRule", 250, CLEAN, |files| {
        files.check([istio_gateway(&files.size.app(0))], files.each(in_mesh))
    }),
    ("`check --base`: every Deployment changes", 250, CLEAN, |files| {
        let all = |image: &str| {
            files.each(|app| {
                vec![with_container(app.deployment(), json!({"image": image})), app.service(), app.ingress()]
            })
        };
        files.branch(all("example.com/app:1"), all("example.com/app:2"))
    }),
    ("`check --base`: every Service goes, and its Ingress stays", 250, "team-0/app-", |files| {
        let before = files.each(|app| vec![app.deployment(), app.service(), app.ingress()]);
        files.branch(before, files.each(|app| vec![app.deployment(), app.ingress()]))
    }),
    ("`check --base`: every Service goes, and its HTTPRoute stays", 250, "team-0/app-", |files| {
        let with_gateway = |objects| [generate::gateway().to_vec(), objects].concat();
        let before = files.each(|app| vec![app.deployment(), app.service(), app.route()]);
        files.branch(with_gateway(before), with_gateway(files.each(|app| vec![app.deployment(), app.route()])))
    }),
    ("`whatif --roll`: all nodes, and each application has a budget", 500, "team-0/app-", |files| {
        let apps = files.each(|app| [files.running(app), vec![budget(app)]].concat());
        format!("whatif --roll nodegroup/general {}", files.cluster(apps))
    }),
    ("`whatif --roll`: all nodes, and the StatefulSets have anti-affinity", 500, "team-0/app-", |files| {
        format!("whatif --roll nodegroup/general {}", files.cluster(files.each(|app| files.stateful(app))))
    }),
];

pub fn all() {
    println!("| Shape | Size | CPU time | At four times the size | Factor |\n|---|---|---|---|---|");
    let wanted = std::env::var("FOREGATE_SHAPES").unwrap_or_default();
    for (number, (what, apps, says, prepare)) in SHAPES.into_iter().enumerate() {
        if !wanted.split(',').any(|text| what.contains(text)) {
            continue;
        }
        let [small, large] = [apps, 4 * apps].map(|apps| {
            let size = Size { nodes: (apps / 10).next_multiple_of(3), pods: 2 * apps, apps, namespaces: 1 };
            let files = Files { number, size };
            // `fix` searches the whole checkout for other users of a file, so each shape is a checkout of its own.
            files.git("init --quiet");
            let arguments = prepare(&files);
            write(&files.name("arguments"), [arguments.clone()]);
            median(|()| cpu_milliseconds(&arguments, says))
        });
        println!("| {what} | {apps} | {small:.0} ms | {large:.0} ms | {:.1} |", large / small);
    }
}

/// Of all its threads. Running out of its budget would make any shape look cheap.
fn cpu_milliseconds(arguments: &str, says: &str) -> f64 {
    let script = format!("TIMEFORMAT='%U %S'; time {} {arguments} 2>&1", env!("CARGO_BIN_EXE_foregate"));
    let done = run(Command::new("bash").args(["-c", &script]).env("LC_ALL", "C"), "");
    assert!(!done.stdout.contains("over the limit"), "{arguments}");
    assert_says(&done.stdout, &[says]);
    done.stderr.split_whitespace().map(|seconds| seconds.parse::<f64>().unwrap() * 1e3).sum()
}
