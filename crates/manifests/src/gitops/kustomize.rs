//! Builds a kustomization, with the edits that Argo CD or Flux make to it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::inputs::{Content, Inputs, Remotes};
use super::kustomization::FILE_NAMES;
use super::private_copy::PrivateCopy;
use super::program::Failure;
use super::{Options, RenderError, RenderResult, chart_copy, inputs, items, kustomization, merge, program, scan};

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

    /// What it uses of the checkout. Nothing is fetched.
    pub fn inputs(&self, options: &Options) -> Inputs {
        self.walk(Remotes::Skip, options)
    }

    fn walk(&self, remotes: Remotes, options: &Options) -> Inputs {
        let edit = |written: &mut Value| {
            if written.is_null() {
                *written = json!({"resources": scan::resources_in(&self.folder, options.checkout)?});
            }
            inputs::apply_edits(written, &self.edits);
            Ok(())
        };
        Inputs::of(&self.folder, edit, remotes, options)
    }

    pub fn run(&self, options: &Options) -> RenderResult<String> {
        let inputs = self.walk(Remotes::Fetch, options);
        if let Some(refusal) = inputs.refusal {
            return Err(refusal);
        }
        if inputs.files.is_empty() && inputs.copy.len() == 1 {
            return Ok(String::new());
        }
        let mut private_copy = PrivateCopy::new(options.drafts)?;
        for (path, content) in &inputs.copy {
            match content {
                Content::File(file) => drop(private_copy.copy(file, path)?),
                Content::Text(text) => drop(private_copy.write(path, text.as_bytes())?),
                Content::Chart(chart, bounds) => chart_copy::copy(chart, bounds, path, &mut private_copy, options)?,
            }
        }
        build(&private_copy, &self.folder, self.is_flux, inputs.needs_helm)
    }
}

/// Applies a post-renderer's patches to what Helm rendered.
pub fn patch(rendered: &str, edits: &Value) -> RenderResult<String> {
    let private_copy = PrivateCopy::new(None)?;
    let folder = Path::new("release");
    let mut written = json!({"resources": ["rendered.yaml"]});
    // A `path` could lead anywhere, and Flux has no such field.
    let patches = items(&edits["patches"]).iter().map(|item| json!({"patch": item["patch"], "target": item["target"]}));
    let mut merges = Vec::new();
    for (number, item) in items(&edits["patchesStrategicMerge"]).iter().enumerate() {
        let name = format!("patch-{number}.yaml");
        private_copy.write(&folder.join(&name), kustomization::to_text(item).as_bytes())?;
        merges.push(name);
    }
    merge(
        &mut written,
        json!({"patches": patches.collect::<Value>(), "patchesStrategicMerge": merges, "images": edits["images"]}),
    );
    private_copy.write(&folder.join("rendered.yaml"), rendered.as_bytes())?;
    private_copy.write(&folder.join(FILE_NAMES[0]), kustomization::to_text(&written).as_bytes())?;
    build(&private_copy, folder, false, false)
}

fn build(private_copy: &PrivateCopy, folder: &Path, is_flux: bool, needs_helm: bool) -> RenderResult<String> {
    for (name, verb) in BUILDERS {
        let mut arguments: Vec<OsString> = vec![verb.into(), private_copy.place(folder).into()];
        if is_flux {
            arguments.push("--load-restrictor=LoadRestrictionsNone".into());
        }
        let mut helper = None;
        if needs_helm {
            arguments.push("--enable-helm".into());
            helper = Some("helm");
        }
        match private_copy.run(name, helper, &arguments, "") {
            Ok(text) => return Ok(text),
            Err(Failure::Missing) => {}
            Err(Failure::Refused(complaint)) if complaint.contains("\"helm\": executable file not found") => {
                return Err(program::missing_helm());
            }
            Err(Failure::Refused(complaint)) => {
                let why = format!("`{name} {verb}` failed: {}", program::without_quotations(&complaint));
                return Err(RenderError::new(why, "cure that, or leave it out with --exclude").failure());
            }
        }
    }
    let why = "a kustomization must be built, and neither kustomize nor kubectl is on the PATH";
    Err(RenderError::new(why, "install one: https://kubectl.docs.kubernetes.io/installation/").failure())
}
