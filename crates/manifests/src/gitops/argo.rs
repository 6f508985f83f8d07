//! The sources of an Argo CD Application.

use std::path::{Path, PathBuf};

use foregate_model::FieldPath;
use foregate_model::kinds::application::ApplicationSpec;
use serde::Deserialize;
use serde_json::{Value, json};

use super::bounds::leads_out;
use super::catalogue::Declared;
use super::chart_cache::Remote;
use super::checkout::Checkout;
use super::helm::{CHART_FILE, Chart, Install};
use super::kustomize::Build;
use super::recipe::{Recipe, Source};
use super::{Options, RenderError, RenderResult, items, kustomization, merge, patterns, scan, text};
use crate::single_value;

const KUSTOMIZE_FIELDS: [&str; 7] =
    ["namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components", "replicas"];

pub fn sources(application: &Declared, options: &Options) -> Vec<RenderResult<Source>> {
    let spec = application.spec();
    let listed = items(&spec["sources"])
        .iter()
        .enumerate()
        .map(|(at, each)| (each.clone(), FieldPath::of("spec.sources").index(at)));
    let mut written: Vec<(Value, FieldPath)> = listed.collect();
    if written.is_empty() {
        let (source, field) = match spec.get("source") {
            Some(source) => (source, "spec.source"),
            None => (&spec["sourceHydrator"]["drySource"], "spec.sourceHydrator.drySource"),
        };
        written.push((source.clone(), FieldPath::of(field)));
    }
    // One with only a `ref` lends its files to the others.
    written.retain(|(source, _)| {
        source.get("ref").is_none() || !text(&source["path"]).is_empty() || source.get("chart").is_some()
    });
    written.into_iter().map(|(source, field)| read(application, source, field, options)).collect()
}

fn read(application: &Declared, mut source: Value, field: FieldPath, options: &Options) -> RenderResult<Source> {
    let checkout = options.checkout;
    let namespace = application.spec()["destination"]["namespace"]
        .as_str()
        .filter(|name| !name.is_empty())
        .unwrap_or(options.namespace);
    let [url, chart, revision] = ["repoURL", "chart", "targetRevision"].map(|key| scalar(&source[key]));
    let recipe = if url.is_empty() {
        return Err(RenderError::new("it names no source", "check the kustomization that completes it"));
    } else if !chart.is_empty() || url.starts_with("oci://") {
        let chart = Chart::Remote(Remote::new(&url, &chart, &revision));
        Recipe::Helm(install(application, &source["helm"], chart, namespace, checkout)?.into())
    } else {
        checkout.expect_remote(&url)?;
        let folder = checkout.resolve(&checkout.top, text(&source["path"]))?;
        for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", application.name())] {
            let overrides = checkout.resolve(&folder, &name).map(|file| checkout.yaml(&file));
            for overrides in overrides.into_iter().filter(Value::is_object) {
                merge(&mut source, overrides);
            }
        }
        let has = |key: &str| source[key].is_object();
        match (kustomization::find(&folder).is_some(), folder.join(CHART_FILE).is_file()) {
            _ if has("plugin") => Recipe::Foreign(folder, "it uses a plugin, and no code of the repository is run"),
            (true, is_chart) if !(is_chart && has("helm")) => {
                Recipe::Kustomize(Build { edits: edits(&source["kustomize"]), ..Build::plain(folder) }, None)
            }
            (_, true) => {
                Recipe::Helm(install(application, &source["helm"], Chart::Local(folder), namespace, checkout)?.into())
            }
            _ => directory(folder, &source["directory"], checkout)?,
        }
    };
    let layer = |name: &str| application.layer(field.clone().then(name));
    let inline = if source["helm"]["valuesObject"].is_object() { "helm.valuesObject" } else { "helm.values" };
    let patches = vec![layer("kustomize")];
    let values = vec![layer("helm.parameters"), layer(inline)];
    let creates_namespace =
        items(&application.spec()["syncPolicy"]["syncOptions"]).iter().any(|each| each == "CreateNamespace=true");
    let is_ignored = ApplicationSpec::deserialize(application.spec()).is_ok_and(|spec| spec.may_ignore_replicas());
    Ok(Source {
        patches,
        values,
        creates_namespace,
        reset_by: if !is_ignored { Some("Argo CD") } else { None },
        ..Source::new(recipe, namespace, application.start())
    })
}

/// YAML takes a version such as 1.2 for a number.
pub fn scalar(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

fn directory(folder: PathBuf, settings: &Value, checkout: &Checkout) -> RenderResult<Recipe> {
    let names = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    if names.into_iter().any(|each| each.path().extension().is_some_and(|end| end == "jsonnet")) {
        return Ok(Recipe::Foreign(folder, "it uses Jsonnet, and no code of the repository is run"));
    }
    let [includes, excludes] = ["include", "exclude"]
        .map(|key| settings[key].as_str().filter(|glob| !glob.is_empty()).map(|glob| patterns::matcher(glob, false)));
    let is_wanted = |path: &Path| {
        let relative = path.strip_prefix(&folder).unwrap_or(path);
        path.is_file()
            && includes.as_ref().is_none_or(|includes| includes(relative))
            && !excludes.as_ref().is_some_and(|excludes| excludes(relative))
    };
    let all = scan::entries(&folder, if settings["recurse"] == true { usize::MAX } else { 1 }, checkout)?;
    let files = all
        .iter()
        .filter(|entry| is_wanted(entry.path()))
        .filter_map(|entry| entry.path().canonicalize().ok())
        .collect();
    Ok(Recipe::Files(folder, files))
}

fn edits(settings: &Value) -> Value {
    let mut edits: Value = KUSTOMIZE_FIELDS
        .into_iter()
        .filter_map(|key| Some((key, settings.get(key).filter(|value| !value.is_null())?.clone())))
        .collect();
    if let Some(pairs) = settings.get("commonLabels").filter(|pairs| pairs.is_object()) {
        let in_selectors = settings["labelWithoutSelector"] != true;
        let in_templates = settings["labelIncludeTemplates"] == true;
        merge(
            &mut edits,
            json!({"labels": [{"pairs": pairs, "includeSelectors": in_selectors, "includeTemplates": in_templates}]}),
        );
    }
    if settings["images"].is_array() {
        merge(
            &mut edits,
            json!({"images": items(&settings["images"]).iter().map(|each| image(text(each))).collect::<Value>()}),
        );
    }
    for each in edits.get_mut("replicas").and_then(Value::as_array_mut).into_iter().flatten() {
        *each = json!({"name": each["name"], "count": scalar(&each["count"]).parse::<u32>().ok()});
    }
    edits
}

/// `[OLD=]NEW[:TAG][@DIGEST]`
fn image(written: &str) -> Value {
    let (old, new) = written.split_once('=').map_or((None, written), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    let (new, tag) = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((new, ""));
    json!({"name": old.unwrap_or(new), "newName": new, "newTag": tag, "digest": digest})
}

fn install(
    application: &Declared,
    helm: &Value,
    chart: Chart,
    namespace: &str,
    checkout: &Checkout,
) -> RenderResult<Install> {
    let release = helm["releaseName"].as_str().filter(|name| !name.is_empty()).unwrap_or(application.name());
    let mut install = Install::new(chart, release, helm["namespace"].as_str().unwrap_or(namespace));
    for written in items(&helm["valueFiles"]).iter().map(text) {
        match value_file(application, written, install.local(), checkout) {
            Err(render_error) if helm["ignoreMissingValueFiles"] == true && render_error.is_absent_file => {}
            file => install.value_files.push(file?),
        }
    }
    let inline = helm
        .get("valuesObject")
        .filter(|values| values.is_object())
        .cloned()
        .map_or_else(|| single_value(text(&helm["values"])), Ok);
    let inline = inline.map_err(|_| RenderError::new("its inline values are not YAML", "correct them"))?;
    install.values = if inline.is_object() { inline } else { json!({}) };
    for parameter in items(&helm["parameters"]) {
        let value = scalar(&parameter["value"])
            .replace("$ARGOCD_APP_NAMESPACE", namespace)
            .replace("$ARGOCD_APP_NAME", application.name());
        let is_list = value.starts_with('{') && value.ends_with('}');
        let value = if is_list { value } else { value.replace("\\,", ",").replace(',', "\\,") };
        let flag = if parameter["forceString"] == true { "--set-string" } else { "--set" };
        install.flags.push(format!("{flag}={}={value}", text(&parameter["name"])));
    }
    for parameter in items(&helm["fileParameters"]) {
        let name = text(&parameter["name"]);
        let file = value_file(application, text(&parameter["path"]), install.local(), checkout)?;
        // A comma would let it name a second file.
        if file.is_relative() || name.contains([',', '=']) {
            return Err(RenderError::new(
                format!("its file parameter {name} cannot be read here"),
                "write the value inline",
            ));
        }
        install.file_values.push((name.to_owned(), file));
    }
    if helm["skipCrds"] == true {
        install.flags.push("--include-crds=false".to_owned());
    }
    install.flags.extend(helm["kubeVersion"].as_str().map(|version| format!("--kube-version={version}")));
    install.flags.extend(items(&helm["apiVersions"]).iter().map(|each| format!("--api-versions={}", text(each))));
    if helm["skipSchemaValidation"] == true {
        install.flags.push("--skip-schema-validation".to_owned());
    }
    Ok(install)
}

fn value_file(
    application: &Declared,
    written: &str,
    chart: Option<&Path>,
    checkout: &Checkout,
) -> RenderResult<PathBuf> {
    let lent = written.strip_prefix('$').and_then(|rest| rest.split_once('/')).and_then(|(name, path)| {
        Some((items(&application.spec()["sources"]).iter().find(|source| source["ref"] == name)?, path))
    });
    match (lent, chart) {
        (Some((lender, path)), _) => {
            checkout.expect_remote(text(&lender["repoURL"])).and_then(|()| checkout.resolve(&checkout.top, path))
        }
        _ if written.contains("://") => Err(RenderError::new(
            "one of its value files is a URL",
            "pipe `argocd app manifests` to `foregate check -`",
        )),
        (_, Some(chart)) => checkout.resolve(chart, written),
        (_, None) => in_remote_chart(written),
    }
}

pub fn in_remote_chart(written: &str) -> RenderResult<PathBuf> {
    if written.contains("..") { Err(leads_out(written)) } else { Ok(written.trim_start_matches('/').into()) }
}
