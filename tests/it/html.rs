//! `--format html`, in a real browser.

mod browser;

use std::io::ErrorKind;
use std::net::TcpListener;

use serde_json::{Value, json};

use self::browser::Browser;
use crate::support::manifests::*;
use crate::support::{assert_says, foregate};

fn in_namespace(name: &str, object: Value) -> Value {
    with(object, json!({"metadata": {"namespace": name}}))
}

fn huge(name: &str) -> Value {
    deployment(name, cpu("150"), json!({}))
}

/// A running pod of a Deployment, which can run only on the node `plain`.
fn pod_of(name: &str) -> Value {
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{name}-5d"), "controller": true});
    let changes = json!({
        "metadata": {"labels": {"app": name, "pod-template-hash": "5d"}, "ownerReferences": [owner]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    });
    with(pod(&format!("{name}-5d-a"), cpu("10m"), json!({"nodeName": "plain"})), changes)
}

/// Three errors in two namespaces, a warning in a third, and a Deployment that works.
fn cluster() -> String {
    let front = |name, target: Value| service(name, json!([{"port": 80, "targetPort": target}]));
    let objects = [
        ingress_class(),
        in_namespace("shop", huge("api")),
        in_namespace("shop", front("api", json!("http"))),
        in_namespace("shop", ingress("api", "api", 80)),
        in_namespace("search", huge("indexer")),
        in_namespace("search", front("indexer", json!("htp"))),
        deployment("web", cpu("10m"), json!({})),
        pod_of("web"),
        json!({
            "apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": "unused"},
            "spec": {"podSelector": {"matchLabels": {"app": "wbe"}}},
        }),
    ];
    two_pools() + &stream(&objects)
}

/// The page that a command writes. `-` in its arguments stands for `input`.
fn page(arguments: &[&str], input: &str) -> String {
    let run = foregate(&[arguments, &["--format", "html"]].concat(), input);
    assert!(run.stdout.starts_with("<!DOCTYPE html>"), "{run:?}");
    run.stdout
}

fn audit_page() -> String {
    page(&["audit", "--cluster", "-"], &cluster())
}

/// The objects of the findings that are shown.
fn shown(browser: &mut Browser) -> Vec<String> {
    let mut objects = browser.texts(".finding h3 b");
    objects.sort();
    objects
}

#[test]
fn the_keyboard_filters_the_findings_and_follows_their_links() {
    let mut browser = Browser::start();
    let page = audit_page();
    browser.open(&page, "");
    let all = ["default/unused", "search/indexer", "search/indexer", "shop/api"];
    assert_eq!(shown(&mut browser), all);
    assert_eq!(browser.texts("#namespaces tbody th"), ["search", "shop", "default"]);
    assert_eq!(
        browser.texts("#namespaces .badge"),
        ["not ready to enforce", "not ready to enforce", "ready to enforce"]
    );
    assert_eq!(browser.texts("#namespaces tbody tr:first-child .number"), ["2", "0", "2", "0", "0"]);

    // The first stop skips to the findings, and the next is the first filter.
    browser.press("Tab");
    browser.evaluate("addEventListener('hashchange', () => window.hasMoved = true)");
    browser.press("Enter");
    browser.wait_until("window.hasMoved && document.activeElement.id === 'findings'");
    browser.press("Tab");
    browser.type_text("search");
    assert_eq!(shown(&mut browser), ["search/indexer", "search/indexer"]);
    browser.press("Tab");
    browser.type_text("schedule");
    assert_eq!(browser.texts("#count"), ["1 of 4"]);
    assert_eq!(browser.evaluate("location.hash"), "#namespace=search&rule=schedule%2Ftoo-large");
    browser.press("Tab");
    browser.type_text("warning");
    assert_eq!(browser.texts(".finding, .empty"), ["No finding matches these filters."]);
    browser.focus("#clear");
    browser.press("Enter");
    assert_eq!(shown(&mut browser), all);
    browser.focus("input[name=text]");
    browser.type_text("503 Pending");
    assert_eq!(shown(&mut browser), ["shop/api"]);

    browser.focus(".finding:not([hidden]) .permalink");
    browser.press("Enter");
    browser.wait_until("document.activeElement.matches('.finding:target')");
    let link = browser.evaluate("location.hash").as_str().unwrap().to_owned();

    // A namespace in the table is a filter, and a link to a finding undoes a filter that hides it.
    browser.focus("#namespaces a");
    browser.press("Enter");
    browser.wait_until("document.getElementById('count').textContent === '2 of 4'");
    browser.evaluate("history.back()");
    browser.wait_until("document.querySelector('.finding:target')?.hidden === false");

    // Links work in the page of a later run too.
    browser.open(&audit_page(), &link);
    assert_eq!(browser.texts(":target h3 b"), ["shop/api"]);
    browser.open(&page, "#severity=warning");
    assert_eq!(shown(&mut browser), ["default/unused"]);
    browser.open(&page, "#namespace=cured");
    assert_eq!(browser.texts("#count"), ["0 of 4"]);
}

#[test]
fn it_can_be_read_without_scripts_in_the_dark_on_a_phone_and_on_paper() {
    let mut browser = Browser::start();
    browser.call("Emulation.setScriptExecutionDisabled", json!({"value": true}));
    browser.open(&audit_page(), "");
    assert_eq!(browser.texts(".finding .help").len(), 4);
    assert!(browser.texts("#filters").is_empty());
    browser.focus("#namespaces a");
    browser.press("Enter");
    browser.wait_until("document.querySelector(':target')?.dataset.namespace === 'search'");

    let mut scheme = |media: &str, wanted: &str| {
        let features = json!([{"name": "prefers-color-scheme", "value": wanted}]);
        browser.call("Emulation.setEmulatedMedia", json!({"media": media, "features": features}));
        browser.evaluate("getComputedStyle(document.body).colorScheme")
    };
    assert_eq!(
        [scheme("print", "dark"), scheme("screen", "dark"), scheme("screen", "light")],
        ["light", "dark", "light"]
    );

    let phone = json!({"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= 360"), true);
}

#[test]
fn each_command_has_its_own_picture() {
    let mut browser = Browser::start();
    browser.open(&page(&["why", "http://api.example.com/", "--cluster", "-"], &cluster()), "");
    assert_says(&browser.texts("#summary").concat(), &["Root cause: Deployment shop/api", "help: "]);
    assert_eq!(browser.texts(".trees li:has(.cause) > .link .kind"), ["URL", "Ingress", "Service", "Deployment"]);
    browser.focus(".cause a");
    browser.press("Enter");
    browser.wait_until("document.querySelector(':target')?.dataset.rule === 'schedule/too-large'");

    // Here two links have the depth 0, so there are two trees.
    browser.open(&page(&["why", "ingress/api", "-n", "shop", "--cluster", "-"], &cluster()), "");
    assert_eq!(browser.texts(".trees > li > .link .kind"), ["Controller", "Ingress"]);

    browser.open(&page(&["whatif", "--drain", "plain", "--cluster", "-"], &cluster()), "");
    assert_says(
        &browser.texts("h1, #summary").concat(),
        &["drain plain", "not safe: Deployment default/web goes down"],
    );
    assert_eq!(browser.texts("#workloads tbody tr > *"), ["Deployment default/web", "1", "0", "down", "stranded"]);

    browser
        .open(&page(&["check", "examples/shop", "--cluster", "examples/cluster.yaml"], ""), "#rule=schedule/too-large");
    assert_eq!(browser.texts(".answer, .place code, mark"), ["Fails.", "examples/shop/api.yaml:24", "\"4\""]);
    browser.open(&page(&["check", "-"], "kind: [broken"), "");
    assert_says(&browser.texts("main").concat(), &["Could not check everything.", "Could not be read", "<stdin>:"]);
}

#[test]
fn a_fleets_page_tells_its_clusters_apart_and_names_the_one_that_was_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["east", "west", "gone"].map(|name| format!("{}/{name}.yaml", folder.path().display()));
    for file in &files[..2] {
        std::fs::write(file, cluster()).unwrap();
    }
    let mut browser = Browser::start();
    browser.open(&page(&["audit", "--snapshot", &files[0], &files[1], &files[2]], ""), "");
    assert_eq!(browser.texts(".answer"), ["6 errors and 2 warnings in 2 clusters; 1 more cluster could not be read."]);
    assert_says(&browser.texts("#unreadable").concat(), &["cluster gone", "No such file"]);
    assert_eq!(browser.texts("#clusters tbody th"), ["east", "west", "gone"]);
    assert_eq!(browser.evaluate("new Set([...document.querySelectorAll('.finding')].map(it => it.id)).size"), 8);

    browser.focus("#namespaces a[data-cluster=west][data-namespace=shop]");
    browser.press("Enter");
    browser.wait_until("document.getElementById('count').textContent === '1 of 8'");
    assert_says(&browser.texts(".finding").concat(), &["cluster west", "Deployment shop/api"]);
}

#[test]
fn five_thousand_findings_are_all_there_and_can_be_filtered() {
    let team = |number: usize| format!("team-{}", number % 100);
    let objects: Vec<Value> = (0..5000).map(|at| in_namespace(&team(at), huge(&format!("app-{at}")))).collect();
    let mut browser = Browser::start();
    browser.open(&page(&["audit", "--cluster", "-"], &(two_pools() + &stream(&objects))), "#namespace=team-42");
    assert_eq!(browser.texts("#count"), ["50 of 5000"]);
    browser.focus("input[name=text]");
    browser.type_text("app-4942");
    assert_eq!(shown(&mut browser), ["team-42/app-4942"]);
}

#[test]
fn hostile_names_run_nothing_and_no_request_leaves() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let trap = format!("http://{}/", listener.local_addr().unwrap());
    let markup = format!(
        "\"'></title></option></select></script></style><script>ran=1</script><img src={trap} onerror=ran=1>\
         <link rel=stylesheet href={trap}>\" autofocus onfocus=\"ran=1"
    );
    let name = format!("{markup}\u{202e}");
    let objects = [
        deployment(&name, cpu("10m"), json!({})),
        pod_of(&name),
        service(&name, json!([{"port": 80, "targetPort": name}])),
        ingress("door", &name, 80),
    ];
    let folder = tempfile::tempdir().unwrap();
    let file = format!("{}/<img src=x onerror=ran=1>.json", folder.path().display());
    let items = [ingress_class(), node("plain", json!({}), json!([]))];
    let items: Vec<Value> = items.into_iter().chain(objects.map(|object| in_namespace(&name, object))).collect();
    std::fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()).unwrap();
    let as_cluster = |cluster: &str| format!("<script>ran++</script>{cluster}");
    let pages = [
        page(&["audit", "--cluster", &file], ""),
        page(&["audit", "--snapshot", &as_cluster(&format!("={file}")), &as_cluster(&format!("gone={name}"))], ""),
        page(&["check", &file], ""),
        page(&["why", "http://door.example.com/", "--cluster", &file], ""),
        page(&["whatif", "--drain", "plain", "--cluster", &file], ""),
    ];

    let mut browser = Browser::start();
    // Escaping must be enough even where the security policy is not applied.
    for ignores_policy in [true, false] {
        browser.call("Page.setBypassCSP", json!({"enabled": ignores_policy}));
        for page in &pages {
            // A link that someone sends is hostile too.
            let url = browser.open(page, "#namespace=<img src=x onerror=ran=1>");
            assert_says(&browser.texts("#count").concat(), &["0 of "]);
            let text = browser.evaluate("document.querySelector('main').textContent");
            assert_says(text.as_str().unwrap(), &[&format!("{markup}\\u{{202e}}")]);
            assert_eq!(browser.evaluate("typeof ran"), "undefined");
            assert_eq!(browser.evaluate("document.querySelectorAll('script, img, link, [onfocus]').length"), 1);
            assert_eq!(browser.evaluate("[...document.links].every(it => it.pathname === location.pathname)"), true);
            let requests = browser.events("Network.requestWillBeSent");
            assert_eq!(Vec::from_iter(requests.iter().map(|event| &event["request"]["url"])), [&json!(url)]);
            let complaints = [browser.events("Runtime.exceptionThrown"), browser.events("Log.entryAdded")].concat();
            assert!(complaints.is_empty(), "{complaints:?}");
        }
    }

    // The policy must be enough even if some text were not escaped.
    browser.evaluate(
        "refused = []; addEventListener('securitypolicyviolation', it => refused.push(it.effectiveDirective))",
    );
    browser.evaluate(&format!("document.body.insertAdjacentHTML('beforeend', {})", json!(markup)));
    browser.wait_until("['img-src', 'style-src-elem', 'script-src-attr'].every(it => refused.includes(it))");
    assert_eq!(browser.evaluate("typeof ran"), "undefined");
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
