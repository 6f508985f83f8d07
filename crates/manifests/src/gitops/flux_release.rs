//! The chart and values of a Flux HelmRelease.

use foregate_model::FieldPath;
use serde_json::{Value, json};

use super::argo::{in_remote_chart, scalar};
use super::catalogue::{Declared, Surroundings};
use super::chart_cache::Remote;
use super::flux::{data_of, holder, path_in, referenced};
use super::helm::{Chart, Install};
use super::recipe::{Recipe, Source};
use super::{RenderError, RenderResult, items, merge, text};
use crate::single_value;

/// Where its chart is installed.
pub fn target_namespace(release: &Declared) -> &str {
    match text(&release.spec()["targetNamespace"]) {
        "" => &release.namespace,
        target => target,
    }
}

pub fn source(release: &Declared, around: Surroundings) -> RenderResult<Source> {
    let spec = release.spec();
    let target = spec["targetNamespace"].as_str().filter(|name| !name.is_empty());
    let usual_name = match target {
        Some(target) => format!("{target}-{}", release.name()),
        None => release.name().to_owned(),
    };
    let name = spec["releaseName"].as_str().unwrap_or(&usual_name);
    let namespace = target_namespace(release);

    let mut install = match &spec["chartRef"] {
        Value::Null => from_source(&spec["chart"]["spec"], &release.namespace, around, (name, namespace))?,
        reference => match referenced(reference, &release.namespace, around)? {
            chart if chart.kind() == "HelmChart" => {
                from_source(chart.spec(), &chart.namespace, around, (name, namespace))?
            }
            artifact => Install::new(in_registry(artifact.spec()), name, namespace),
        },
    };
    let mut layers = vec![release.layer(FieldPath::of("spec.values"))];
    let mut placed = json!({});
    for reference in items(&spec["valuesFrom"]) {
        let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
        let holder = holder(reference, &release.namespace, around);
        let written = holder.and_then(|holder| data_of(holder).remove(key));
        let unknown = |why: &str| {
            let why = format!("its values in {} {} are {why}", text(&reference["kind"]), text(&reference["name"]));
            RenderError::new(why, "pipe `helm template` with all its values to `foregate check -`")
        };
        match (written, reference["targetPath"].as_str()) {
            (None, _) if reference["optional"] == true => {}
            (_, Some(path)) if path.contains('[') => return Err(unknown("put into a list")),
            (written, Some(path)) => merge(&mut placed, at_path(path, written.flatten())),
            (None, None) => return Err(unknown("not in the repository")),
            (Some(None), None) => return Err(unknown("encrypted")),
            (Some(Some(text)), None) => {
                let values = single_value(&text).map_err(|_| unknown("not YAML"))?;
                for values in Some(values).into_iter().filter(Value::is_object) {
                    merge(&mut install.values, values);
                }
                let shown = holder.filter(|holder| holder.kind() == "ConfigMap");
                layers.splice(1..1, shown.map(|holder| holder.layer(FieldPath::of("data").key(key))));
            }
        }
    }
    // What has a target path wins even over the inline values.
    for values in [spec["values"].clone(), placed].into_iter().filter(Value::is_object) {
        merge(&mut install.values, values);
    }
    let renderers = items(&spec["postRenderers"]);
    install.post_renderers = renderers.iter().map(|each| each["kustomize"].clone()).collect();
    let patches = (0..renderers.len())
        .rev()
        .map(|at| release.layer(FieldPath::of("spec.postRenderers").index(at).key("kustomize")));
    Ok(Source {
        patches: patches.collect(),
        values: layers,
        creates_namespace: spec["install"]["createNamespace"] == true,
        ..Source::new(Recipe::Helm(install.into()), namespace, release.start())
    })
}

fn from_source(
    spec: &Value,
    own_namespace: &str,
    around: Surroundings,
    (name, namespace): (&str, &str),
) -> RenderResult<Install> {
    let reference = &spec["sourceRef"];
    let chart = text(&spec["chart"]);
    let files = items(&spec["valuesFiles"]).iter().map(text);
    let (chart, files): (Chart, Vec<RenderResult<_>>) = if chart.is_empty() {
        return Err(RenderError::new("it names no chart", "check the kustomization that completes it"));
    } else if reference["kind"] == "HelmRepository" {
        let repository = referenced(reference, own_namespace, around)?.spec();
        let mut remote = Remote::new(text(&repository["url"]), chart, &scalar(&spec["version"]));
        remote.is_plain_http = repository["insecure"] == true;
        (Chart::Remote(remote), files.map(in_remote_chart).collect())
    } else {
        let resolve = |path| path_in(reference, path, own_namespace, around);
        (Chart::Local(resolve(chart)?), files.map(resolve).collect())
    };
    let is_needed = |file: &RenderResult<_>| match file {
        Err(render_error) if render_error.is_absent_file => spec["ignoreMissingValuesFiles"] != true,
        _ => true,
    };
    Ok(Install {
        value_files: files.into_iter().filter(is_needed).collect::<RenderResult<_>>()?,
        ..Install::new(chart, name, namespace)
    })
}

fn in_registry(spec: &Value) -> Chart {
    let url = text(&spec["url"]);
    let reference = &spec["ref"];
    let mut remote = match reference["digest"].as_str() {
        Some(digest) => Remote::new(&format!("{url}@{digest}"), "", ""),
        None => Remote::new(url, "", &scalar(reference.get("semver").unwrap_or(&reference["tag"]))),
    };
    remote.is_plain_http = spec["insecure"] == true;
    Chart::Remote(remote)
}

/// One value under dotted keys. One that is not known is a placeholder, so the rest can be judged.
fn at_path(path: &str, written: Option<String>) -> Value {
    let typed = |text: String| {
        serde_json::from_str(&text)
            .ok()
            .filter(|value: &Value| value.is_i64() || value.is_boolean())
            .unwrap_or(text.into())
    };
    let value = written.map_or_else(|| json!("${VALUES_FROM}"), typed);
    path.replace("\\.", "\0").rsplit('.').take(64).fold(value, |inner, key| json!({key.replace('\0', "."): inner}))
}
