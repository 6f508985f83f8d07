//! Reads kustomizations, and finds all that one is built from.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::checkout::{Checkout, leads_out, without_credentials};
use super::{Obstacle, items, text};
use crate::sources::manifests::{self, single_value};

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// Lists of files or folders, in the order in which they win.
const LISTS: [&str; 11] = [
    "transformers",
    "replacements",
    "patchesJson6902",
    "patches",
    "patchesStrategicMerge",
    "components",
    "generators",
    "resources",
    "bases",
    "configurations",
    "crds",
];

pub fn find(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|path| is_one(path))
}

/// Flux has a resource of the same name, often in a file of the same name, and that one is a manifest.
pub fn is_one(path: &Path) -> bool {
    let is_flux = |text: String| {
        text.lines().any(|line| line.starts_with("apiVersion") && line.contains("fluxcd.io"))
            || single_value(&text).is_ok_and(|value| super::text(&value["apiVersion"]).contains("fluxcd.io"))
    };
    path.file_name().is_some_and(|name| FILE_NAMES.iter().any(|known| name == *known))
        && path.is_file()
        && !manifests::text::read(path).is_ok_and(is_flux)
}

/// Null for a file that cannot be read; building it will say why.
pub fn contents(path: &Path) -> Value {
    manifests::text::read(path).and_then(|text| single_value(&text)).unwrap_or_default()
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

#[derive(Default)]
pub struct Inputs {
    /// The one that wins first, each with its `target` if it is a patch.
    pub files: Vec<(PathBuf, Value)>,
    /// Paths that are named through a symbolic link, with where they lead.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// Each of `helmCharts`, with the folder in which kustomize looks for it.
    pub charts: Vec<(Value, PathBuf)>,
    pub remote: Option<String>,
    /// Why it must not be built.
    pub refusal: Option<Obstacle>,
    seen: HashSet<PathBuf>,
}

impl Inputs {
    /// `file` need not hold `written`, or exist.
    pub fn of(file: &Path, written: &Value, checkout: &Checkout) -> Self {
        let mut inputs = Self::default();
        if let Ok(real) = file.canonicalize() {
            inputs.add(folder_of(file), &file.display().to_string(), &Value::Null, checkout);
            inputs.seen.insert(real);
        }
        inputs.follow(folder_of(file), written, checkout);
        inputs
    }

    /// The files that it uses, a chart's by its `Chart.yaml`.
    pub fn claims(&self) -> Vec<PathBuf> {
        let charts = self.charts.iter().flat_map(|(chart, home)| {
            let (name, version) = (text(&chart["name"]), text(&chart["version"]));
            [home.join(name), home.join(format!("{name}-{version}")).join(name)].map(|folder| folder.join("Chart.yaml"))
        });
        self.files.iter().map(|(path, _)| path.clone()).chain(charts).collect()
    }

    fn follow(&mut self, folder: &Path, written: &Value, checkout: &Checkout) {
        for key in LISTS.iter().chain(&["validators"]) {
            for item in items(&written[key]).iter().rev() {
                let named = text(item.get("path").unwrap_or(item));
                let file = self.add(folder, named, &item["target"], checkout);
                if ["generators", "transformers", "validators"].contains(key) {
                    let text = file.map_or_else(|| Ok(named.to_owned()), |file| manifests::text::read(&file));
                    self.follow_plugins(folder, text.unwrap_or_default(), checkout);
                }
            }
        }
        let generators =
            ["configMapGenerator", "secretGenerator", "helmCharts"].iter().flat_map(|key| items(&written[key]));
        generators.chain([&written["openapi"]]).for_each(|each| self.follow_files(folder, each, checkout));
        for chart in items(&written["helmCharts"]) {
            let home = written["helmGlobals"]["chartHome"].as_str().unwrap_or("charts");
            let place = lexical(&folder.join(home).join(text(&chart["name"])));
            if Path::new(home).is_absolute()
                || !checkout.holds(folder, &place)
                || ["name", "version"].iter().any(|key| text(&chart[key]).contains('/') || chart[key] == "..")
            {
                self.refusal = Some(leads_out(home));
            }
            self.charts.push((chart.clone(), lexical(&folder.join(home))));
        }
        if !written["helmGlobals"]["configHome"].is_null() || !written["helmChartInflationGenerator"].is_null() {
            self.refusal = Some(runs_code("Helm settings of its own"));
        }
    }

    /// kustomize's own plugins are configured in files, which may name more files. Any other is a program.
    fn follow_plugins(&mut self, folder: &Path, configuration: String, checkout: &Checkout) {
        let file = manifests::location::SourceFile::new(String::new(), configuration).into();
        for (_, plugin) in manifests::location::Origin::documents_in(&file, |text| text.contains("apiVersion")) {
            match (text(&plugin["apiVersion"]), text(&plugin["kind"])) {
                ("builtin", kind) if kind != "HelmChartInflationGenerator" => {
                    self.follow_files(folder, &plugin, checkout)
                }
                (_, kind) => self.refusal = Some(runs_code(&format!("the plugin {kind}"))),
            }
        }
    }

    fn follow_files(&mut self, folder: &Path, entry: &Value, checkout: &Checkout) {
        let single = ["path", "env", "valuesFile", "targetFilePath"].map(|key| &entry[key]);
        let listed = ["files", "envs", "paths", "additionalValuesFiles", "replacements"]
            .iter()
            .flat_map(|key| items(&entry[key]));
        for named in listed.chain(single).map(|each| text(each.get("path").unwrap_or(each))) {
            self.add(
                folder,
                named.split_once('=').filter(|_| !named.contains("://")).map_or(named, |(_, file)| file),
                &entry["target"],
                checkout,
            );
        }
    }

    /// Returns the path if it is a file.
    fn add(&mut self, folder: &Path, named: &str, target: &Value, checkout: &Checkout) -> Option<PathBuf> {
        if named.is_empty() || named.contains('\n') {
            return None;
        }
        let Ok(path) = folder.join(named).canonicalize() else {
            let is_remote = named.contains("://") || named.contains('@') || named.starts_with("github.com");
            self.refusal = self.refusal.take().or(named.starts_with("file:").then(|| leads_out(named)));
            self.remote = self.remote.take().or(is_remote.then(|| without_credentials(named)));
            return None;
        };
        if !checkout.holds(folder, &path) {
            self.refusal = Some(leads_out(named));
            return None;
        }
        self.links.extend(Some((lexical(&folder.join(named)), path.clone())).filter(|(named, real)| named != real));
        if path.is_file() {
            self.files.push((path.clone(), target.clone()));
            return Some(path);
        }
        let inner = find(&path).filter(|inner| self.seen.insert(inner.clone()))?;
        let real = self.add(&path, &inner.display().to_string(), &Value::Null, checkout)?;
        self.follow(&path, &contents(&real), checkout);
        None
    }
}

fn runs_code(what: &str) -> Obstacle {
    Obstacle::new(
        format!("it uses {what}, and no code of the repository is run"),
        "pipe what it renders to `foregate check -`",
    )
}

/// Without `.` and `..`, and with its links unresolved.
fn lexical(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
