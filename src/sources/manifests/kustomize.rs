//! Builds a kustomization with the user's own program. Its files are patches, and mean nothing one by one.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::location::SourceFile;
use super::{single_value, text};

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
const BUILDERS: [(&str, &str); 2] = [("kustomize", "build"), ("kubectl", "kustomize")];

/// The kustomization of a directory.
pub fn find(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| is_kustomization(path))
}

/// Flux has a resource of the same name, often in a file of the same name, and that one is a manifest.
pub fn is_kustomization(path: &Path) -> bool {
    let is_flux =
        || contents(path).get("apiVersion").and_then(Value::as_str).is_some_and(|is| is.contains("fluxcd.io"));
    path.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known)) && path.is_file() && !is_flux()
}

/// Null for a file that cannot be read; building it will say why.
fn contents(kustomization: &Path) -> Value {
    text::read(kustomization).and_then(|text| single_value(&text)).unwrap_or_default()
}

/// Whether it is only ever built as a part of another.
pub fn is_component(kustomization: &Path) -> bool {
    contents(kustomization).get("kind").is_some_and(|kind| kind == "Component")
}

/// The local files and directories that it builds on, as canonical paths.
pub fn parts(kustomization: &Path) -> Vec<PathBuf> {
    let (contents, folder) = (contents(kustomization), folder_of(kustomization));
    let lists = ["resources", "bases", "components", "patches", "patchesStrategicMerge"];
    let items = lists.iter().filter_map(|key| contents.get(key)?.as_array()).flatten();
    items.filter_map(|item| folder.join(item.get("path").unwrap_or(item).as_str()?).canonicalize().ok()).collect()
}

pub fn folder_of(kustomization: &Path) -> &Path {
    kustomization.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

/// kustomize quotes patches, literals and lines of env files in its errors, and those are often secrets.
fn without_quotations(complaint: &str) -> String {
    let lines = complaint.lines().filter(|line| !line.starts_with("# Warning"));
    let complaint = lines.collect::<Vec<_>>().join("\n");
    // A patch in a file is named by its path alone.
    let path =
        complaint.lines().find(|line| line.starts_with("path: ")).map(|line| format!(" {line}")).unwrap_or_default();
    match complaint.trim().split_once(['[', '{', '`', '"', '\n']) {
        Some((start, _)) => {
            format!("{}{path} ... (run it to see the rest, which may quote a secret)", start.trim_end())
        }
        None => complaint.trim().to_owned(),
    }
}

pub fn build(kustomization: &Path) -> Result<SourceFile> {
    let folder = folder_of(kustomization);
    for (program, verb) in BUILDERS {
        // A relative path could be taken for a flag or a URL.
        let output = match Command::new(program).arg(verb).arg(folder.canonicalize()?).stdin(Stdio::null()).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            output => output.with_context(|| format!("cannot run {program}"))?,
        };
        if !output.status.success() {
            bail!("`{program} {verb}` failed: {}", without_quotations(&String::from_utf8_lossy(&output.stderr)));
        }
        let text = String::from_utf8(output.stdout).with_context(|| format!("{program} did not print UTF-8"))?;
        let mut built = SourceFile::new(format!("<kustomize build {}>", folder.display()), text);
        built.built_from = Some(kustomization.to_owned());
        return Ok(built);
    }
    bail!("a kustomization must be built, and neither kustomize nor kubectl is on the PATH")
}
