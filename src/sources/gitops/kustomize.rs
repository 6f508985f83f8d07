//! Builds a kustomization, with the edits that Argo CD or Flux make to it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::chart_cache::{ChartCache, Remote};
use super::kustomization::{self, FILE_NAMES, Inputs};
use super::program::{self, Failure};
use super::{Obstacle, Options, Rendering, helm, items, merge, scan, text};

const BUILDERS: [(&str, &str); 2] = [("kustomize", "build"), ("kubectl", "kustomize")];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Build {
    pub folder: PathBuf,
    /// Fields of a kustomization. Lists are added to, and the rest is replaced.
    pub edits: Value,
    /// Flux makes a kustomization where there is none, and lets it name files outside its folder.
    pub is_flux: bool,
}

impl Build {
    pub fn plain(folder: PathBuf) -> Self {
        Self { folder, edits: json!({}), is_flux: false }
    }

    fn kustomization(&self, options: &Options) -> (PathBuf, Value) {
        let own = kustomization::find(&self.folder);
        let mut written = match &own {
            Some(file) => kustomization::contents(file),
            None => json!({"resources": scan::resources_in(&self.folder, options.checkout)}),
        };
        for (key, edit) in self.edits.as_object().into_iter().flatten() {
            let edit = if edit.is_array() { [items(&written[key]), items(edit)].concat().into() } else { edit.clone() };
            if written.is_object() {
                merge(&mut written, json!({key: edit}));
            }
        }
        // Flux's own resource may have the usual name.
        let free = FILE_NAMES.iter().map(|name| self.folder.join(name)).find(|path| !path.exists());
        (own.or(free).unwrap_or_default(), written)
    }

    pub fn inputs(&self, options: &Options) -> Inputs {
        let (file, written) = self.kustomization(options);
        Inputs::of(&file, &written, options.checkout)
    }

    pub fn run(&self, options: &Options, cache: &ChartCache) -> Rendering<String> {
        let (file, mut written) = self.kustomization(options);
        let inputs = Inputs::of(&file, &written, options.checkout);
        if let Some(refusal) = inputs.refusal {
            return Err(refusal);
        } else if let Some(remote) = inputs.remote.as_ref().filter(|_| options.is_offline) {
            return Err(Obstacle::new(format!("it needs the remote base {remote}"), "run without --offline"));
        }
        let is_as_written = file.exists() && self.edits == json!({}) || !written.is_object();
        let mut flags = Vec::from_iter(self.is_flux.then_some("--load-restrictor=LoadRestrictionsNone"));
        let built = if is_as_written && inputs.charts.is_empty() {
            build(&self.folder, &flags)
        } else if written == json!({"resources": []}) {
            Ok(String::new())
        } else {
            // The checkout is never written to, so edits and fetched charts go into a copy.
            let stage = tempfile::tempdir()?;
            copy(&inputs, stage.path(), options, cache)?;
            let folder = staged(stage.path(), &self.folder);
            std::fs::create_dir_all(&folder)?;
            make_way(&folder, &mut written)?;
            std::fs::write(folder.join(FILE_NAMES[0]), written.to_string())?;
            flags.extend((!inputs.charts.is_empty()).then_some("--enable-helm"));
            let prefix = stage.path().display().to_string();
            build(&folder, &flags).map_err(|obstacle| Obstacle { why: obstacle.why.replace(&prefix, ""), ..obstacle })
        };
        built.map_err(|obstacle| match inputs.remote {
            Some(remote) if obstacle.why.contains("failed") => Obstacle::new(
                format!("it needs the remote base {remote}, and could not be built"),
                "run `kustomize build` on it to see why",
            ),
            _ => obstacle,
        })
    }
}

/// Frees the names of a kustomization. A manifest that has one moves aside.
fn make_way(folder: &Path, written: &mut Value) -> std::io::Result<()> {
    for name in FILE_NAMES.iter().filter(|name| folder.join(name).exists()) {
        let aside = format!("moved-{name}");
        std::fs::rename(folder.join(name), folder.join(&aside))?;
        let resources = written.get_mut("resources").and_then(Value::as_array_mut).into_iter().flatten();
        resources.filter(|each| *each == name).for_each(|each| *each = json!(aside));
    }
    Ok(())
}

/// The copy has the whole path, so that relative ones lead where they did.
fn staged(stage: &Path, path: &Path) -> PathBuf {
    stage.join(path.strip_prefix("/").unwrap_or(path))
}

fn copy(inputs: &Inputs, stage: &Path, options: &Options, cache: &ChartCache) -> Rendering<()> {
    let prepared = |path: &Path| {
        std::fs::create_dir_all(kustomization::folder_of(&staged(stage, path))).map(|()| staged(stage, path))
    };
    for (file, _) in &inputs.files {
        std::fs::write(prepared(file)?, std::fs::read(file)?)?;
    }
    for (link, real) in inputs.links.iter().filter(|(link, _)| !staged(stage, link).exists()) {
        std::os::unix::fs::symlink(staged(stage, real), prepared(link)?)?;
    }
    for (chart, home) in &inputs.charts {
        let [name, version, repository] = ["name", "version", "repo"].map(|key| text(&chart[key]));
        let is_versioned = !version.is_empty() && !repository.is_empty();
        let place = if is_versioned { home.join(format!("{name}-{version}")).join(name) } else { home.join(name) };
        let source = match place.canonicalize() {
            Ok(local) if options.checkout.holds(home, &local) => local,
            _ => cache.fetch(&Remote::new(repository, name, version))?,
        };
        helm::copy_whole(&source, &staged(stage, &place), options, cache, 0)?;
    }
    Ok(())
}

/// Applies a post-renderer's patches to what Helm rendered.
pub fn patch(rendered: &str, edits: &Value) -> Rendering<String> {
    let folder = tempfile::tempdir()?;
    let mut written = json!({"resources": ["rendered.yaml"]});
    for key in ["patches", "patchesStrategicMerge", "images"].into_iter().filter(|key| edits[key].is_array()) {
        // A `path` could lead anywhere, and Flux has no such field.
        let inline = |item: &Value| match key {
            "patches" => json!({"patch": item["patch"], "target": item["target"]}),
            "patchesStrategicMerge" => json!(item.to_string()),
            _ => item.clone(),
        };
        merge(&mut written, json!({key: items(&edits[key]).iter().map(inline).collect::<Value>()}));
    }
    std::fs::write(folder.path().join("rendered.yaml"), rendered)?;
    std::fs::write(folder.path().join(FILE_NAMES[0]), written.to_string())?;
    build(folder.path(), &[])
}

fn build(folder: &Path, flags: &[&str]) -> Rendering<String> {
    for (name, verb) in BUILDERS {
        match program::run(program::command(name, [verb]).arg(folder).args(flags), "") {
            Ok(text) => return Ok(text),
            Err(Failure::Missing) => {}
            Err(Failure::Refused(complaint)) if complaint.contains("\"helm\": executable file not found") => {
                return Err(program::missing_helm());
            }
            Err(Failure::Refused(complaint)) => {
                let why = format!("`{name} {verb}` failed: {}", program::without_quotations(&complaint));
                return Err(Obstacle::new(why, "cure that, or leave it out with --exclude").failure());
            }
        }
    }
    let why = "a kustomization must be built, and neither kustomize nor kubectl is on the PATH";
    Err(Obstacle::new(why, "install one: https://kubectl.docs.kubernetes.io/installation/").failure())
}
