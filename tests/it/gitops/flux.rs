//! Flux's Kustomizations and HelmReleases, and charts from elsewhere.

use super::repository::{Repository, URL};
use super::samples::*;
use crate::support::assert_says;

fn holder(kind: &str, name: &str, data: &str) -> String {
    let field = if kind == "Secret" { "stringData" } else { "data" };
    format!(
        "---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux-system}}\n{field}:\n  {data}\n"
    )
}

#[test]
fn each_bootstrapped_cluster_gets_its_own_namespace_patches_and_variables() {
    let bootstrap = |cluster: &str| {
        sync("flux-system", &format!("./clusters/{cluster}"), "")
            + &flux("GitRepository", "flux-system", &format!("url: {URL}"))
    };
    let apps = |namespace: &str| {
        sync(
            "apps",
            "./apps",
            &format!(
                "targetNamespace: {namespace}\n  postBuild: {{substituteFrom: [{{kind: ConfigMap, name: vars}}]}}"
            ),
        ) + &sync("vars", &format!("./vars/{namespace}"), "")
    };
    let patch = "patches:\n  - target: {kind: Service}\n    patch: |\n      apiVersion: v1\n      kind: Service\n      metadata: {name: any}\n      \
                 spec:\n        ports:\n        - port: 80\n          targetPort: grpc";
    let more = sync(
        "patched",
        "./apps",
        &format!("targetNamespace: patched\n  postBuild:\n    substitute:\n      CPU: '102'\n  {patch}"),
    ) + &sync(
        "secret",
        "./apps",
        "targetNamespace: secret\n  postBuild: {substituteFrom: [{kind: Secret, name: sealed}]}",
    ) + &holder("Secret", "sealed", "CPU: ENC[AES256_GCM,data:AAAA,type:str]");
    let repository = Repository::new(&[
        ("clusters/prod/flux-system/kustomization.yaml", "resources: [sync.yaml]"),
        ("clusters/prod/flux-system/sync.yaml", &bootstrap("prod")),
        ("clusters/prod/apps.yaml", &apps("prod")),
        ("clusters/prod/kustomization.yaml", &more),
        ("clusters/test/flux-system/kustomization.yaml", "resources: [sync.yaml]"),
        ("clusters/test/flux-system/sync.yaml", &bootstrap("test")),
        ("clusters/test/apps.yaml", &apps("test")),
        ("vars/prod/vars.yaml", &holder("ConfigMap", "vars", "CPU: '101'")),
        ("vars/test/vars.yaml", &holder("ConfigMap", "vars", "CPU: '1'")),
        ("apps/api.yaml", &api("${CPU}")),
        ("apps/deep/front.yaml", &front("{port: 80, targetPort: http}")),
    ]);
    let report = repository.commit().check("");
    assert_eq!(
        repository.findings(&report),
        [
            "patched/api clusters/prod/kustomization.yaml: CPU: '102'",
            "patched/api clusters/prod/kustomization.yaml: targetPort: grpc",
            "prod/api apps/api.yaml: cpu: ${CPU}",
        ]
    );
    assert_says(
        &report["notes"].to_string(),
        &["Deployment secret/api was not judged where it still has a placeholder"],
    );
    assert_eq!((unchecked(&report), repository.git("status --porcelain")), (vec![], String::new()));
}

#[test]
fn a_release_takes_its_values_in_the_order_that_flux_does() {
    let release = |name: &str, more: &str| {
        let chart = "chart: {spec: {chart: ./charts/api, sourceRef: {kind: GitRepository, name: own}}}";
        flux("HelmRelease", name, &format!("{chart}\n  releaseName: {name}\n  targetNamespace: {name}\n  {more}"))
    };
    let from_map = "valuesFrom: [{kind: ConfigMap, name: big}]";
    let rendering = "postRenderers:\n  - kustomize:\n      patches:\n      - target: {kind: Deployment}\n        patch: |\n          \
                     - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 104}";
    let releases = [
        release("from", from_map),
        release("cured", &format!("{from_map}\n  values:\n    {}", values(1, 4))),
        release("inline", &format!("values:\n    {}", values(102, 4))),
        release(
            "generated",
            "valuesFrom: [{kind: ConfigMap, name: made}, {kind: Secret, name: absent, optional: true}]",
        ),
        release("rendered", rendering),
        release(
            "placed",
            &format!(
                "valuesFrom: [{{kind: Secret, name: one, valuesKey: cpu, targetPath: resources.requests.cpu}}]\n  values:\n    {}",
                values(105, 4)
            ),
        ),
        release("blind", "valuesFrom: [{kind: Secret, name: absent}]"),
        holder("ConfigMap", "big", &format!("values.yaml: |\n    {}", values(101, 4))),
        holder("Secret", "one", "cpu: '1'"),
    ];
    let generator = "configMapGenerator: [{name: made, namespace: flux-system, files: [values.yaml], options: {disableNameSuffixHash: true}}]";
    let repository = Repository::new(&[
        ("apps/kustomization.yaml", &format!("resources: [releases.yaml]\n{generator}")),
        ("apps/releases.yaml", &releases.concat()),
        ("apps/values.yaml", &values(103, 0)),
        ("sources/own.yaml", &flux("GitRepository", "own", "url: ssh://git@git.example.com/team/shop.git")),
    ]);
    write_chart(&repository, "charts/api");
    let report = repository.check("");
    assert_eq!(
        repository.findings(&report),
        [
            "from/from apps/releases.yaml: cpu: 101",
            "generated/generated apps/values.yaml: cpu: 103",
            "inline/inline apps/releases.yaml: cpu: 102",
            "rendered/rendered apps/releases.yaml: - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 104}",
        ]
    );
    assert_eq!(
        unchecked(&report),
        ["HelmRelease flux-system/blind: its values in Secret absent are not in the repository"]
    );
}

#[test]
fn charts_from_elsewhere_are_fetched_once_and_are_unchecked_if_they_cannot_be() {
    let repository = Repository::new(&[]);
    write_chart(&repository, "../published");
    let server = repository.publish("published");
    let (address, url) = (&server.address, format!("http://{}", server.address));
    server.serve("/api.yaml", "text/yaml", api("106").into());
    let from_index = |name: &str, version: &str| {
        let chart = format!(
            "chart: {{spec: {{chart: api, version: {version}, sourceRef: {{kind: HelmRepository, name: charts}}}}}}"
        );
        flux("HelmRelease", name, &format!("{chart}\n  values:\n    {}", values(101, 4)))
    };
    let declarations = [
        flux("HelmRepository", "charts", &format!("url: {url}")),
        from_index("indexed", "1.0.0"),
        flux("OCIRepository", "api", &format!("url: oci://{address}/api\n  insecure: true\n  ref: {{tag: 1.0.0}}")),
        flux(
            "HelmRelease",
            "registered",
            &format!("chartRef: {{kind: OCIRepository, name: api}}\n  values:\n    {}", values(102, 4)),
        ),
        application(
            "argo",
            &format!(
                "repoURL: {url}\n    chart: api\n    targetRevision: 1.0.0\n    helm:\n      valuesObject:\n        {}",
                values(103, 8)
            ),
        ),
    ];
    let dependency = format!("{{name: api, version: 1.0.0, repository: '{url}'}}");
    let inflated = format!(
        "helmCharts: [{{name: api, version: 1.0.0, repo: '{url}', releaseName: inflated, valuesFile: values.yaml}}]"
    );
    repository.write(&[
        ("all.yaml", &declarations.concat()),
        (
            "umbrella/Chart.yaml",
            &format!("{{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: [{dependency}]}}"),
        ),
        ("umbrella/values.yaml", &format!("api:\n  {}", values(104, 2))),
        ("inflating/kustomization.yaml", &inflated),
        ("inflating/values.yaml", &values(105, 0)),
    ]);
    let cold = repository.commit().check("--offline");
    assert_eq!((repository.findings(&cold).len(), unchecked(&cold).len(), server.take_requests()), (0, 5, 0));

    let expected = [
        "argo/argo all.yaml: cpu: 103",
        "default/inflated inflating/values.yaml: cpu: 105",
        "default/umbrella umbrella/values.yaml: cpu: 104",
        "flux-system/indexed all.yaml: cpu: 101",
        "flux-system/registered all.yaml: cpu: 102",
    ];
    let fetched = repository.check("");
    assert_eq!((repository.findings(&fetched), unchecked(&fetched)), (expected.map(str::to_owned).into(), vec![]));
    assert!(server.take_requests() > 0);
    assert_eq!([repository.check(""), repository.check("--offline")], [fetched.clone(), fetched]);
    assert_eq!((server.take_requests(), repository.git("status --porcelain")), (0, String::new()));

    repository.write(&[
        ("later.yaml", &from_index("later", "2.0.0")),
        ("remote/kustomization.yaml", &format!("resources: ['{url}/api.yaml']")),
    ]);
    let report = repository.check("");
    assert_says(&unchecked(&report).concat(), &["flux-system/later: the chart", "api 2.0.0 could not be fetched"]);
    assert_says(&repository.findings(&report).concat(), &["default/api remote/kustomization.yaml"]);
    server.take_requests();
    assert_says(&unchecked(&repository.check("--offline")).concat(), &["remote: it needs the remote base"]);
    assert_eq!(server.take_requests(), 0);
}

#[test]
fn a_release_that_cannot_be_rendered_excuses_only_what_it_could_supply() {
    let findings = |namespace: &str| {
        let chart = "chart: {spec: {chart: api, sourceRef: {kind: HelmRepository, name: absent}}}";
        let release = flux("HelmRelease", "cache", &format!("{chart}\n  targetNamespace: {namespace}"));
        let repository = Repository::new(&[("apps/release.yaml", &release), ("apps/api.yaml", &configured())]);
        let report = repository.check("--offline");
        assert_eq!(unchecked(&report).len(), 1);
        (repository.findings(&report).len(), report["skipped"].to_string())
    };
    let (found, skipped) = findings("default");
    assert_eq!(found, 0);
    assert_says(&skipped, &["may come from HelmRelease flux-system/cache"]);
    assert_eq!(findings("monitoring").0, 1);
}
