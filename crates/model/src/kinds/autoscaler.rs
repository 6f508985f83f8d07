//! The status that Cluster Autoscaler publishes in a ConfigMap.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Meta;

const STATUS_NAME: &str = "cluster-autoscaler-status";
const LAST_UPDATED: &str = "cluster-autoscaler.kubernetes.io/last-updated";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AutoscalerStatus {
    pub updated: Option<Timestamp>,
    /// Empty if the status could not be understood.
    pub groups: Vec<ScalingGroup>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ScalingGroup {
    pub name: String,
    pub target: Option<u32>,
    pub max_size: Option<u32>,
    pub registered: Option<u32>,
}

impl AutoscalerStatus {
    /// Reads the status out of a ConfigMap, if it is Cluster Autoscaler's. Its name can be changed, its annotation not.
    pub fn of(meta: &Meta, status: Option<&str>) -> Option<Self> {
        if meta.name != STATUS_NAME && !meta.annotations.has(LAST_UPDATED) {
            return None;
        }
        let status = status.unwrap_or_default();
        let written = status
            .lines()
            .find_map(|line| line.strip_prefix("time:").or(line.strip_prefix("Cluster-autoscaler status at")));
        let updated = meta.annotation(LAST_UPDATED).or(written).and_then(go_time);
        let mut groups = groups(status);
        if groups.iter().any(|group| group.max_size.is_none()) {
            groups.clear();
        }
        Some(Self { updated, groups })
    }
}

impl ScalingGroup {
    pub(crate) fn can_grow(&self) -> bool {
        self.target.unwrap_or(0) < self.max_size.unwrap_or(0)
    }

    /// Whether none of its nodes has joined, so that none shows its shape.
    pub fn is_empty(&self) -> bool {
        self.target.unwrap_or(0) == 0 || self.registered == Some(0)
    }

    pub fn may_bring_nodes(&self) -> bool {
        self.can_grow() || self.registered.zip(self.target).is_some_and(|(registered, target)| registered < target)
    }
}

/// Go's default time format: `2026-01-02 15:04:05.123456789 +0000 UTC`.
fn go_time(text: &str) -> Option<Timestamp> {
    let mut words = text.trim_matches([' ', '"', '\'']).split(' ');
    format!("{}T{}{}", words.next()?, words.next()?, words.next()?).parse().ok()
}

/// Both formats, YAML since 1.30 and text before, come down to `key: value` or `key=value` pairs in each group.
fn groups(status: &str) -> Vec<ScalingGroup> {
    let mut groups: Vec<ScalingGroup> = Vec::new();
    let lines = status.lines().skip_while(|line| !line.trim().eq_ignore_ascii_case("nodeGroups:")).skip(1);
    let mut item_indent = None;
    for line in lines.take_while(|line| line.is_empty() || line.starts_with([' ', '-'])) {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if content.starts_with("Name:") || (content.starts_with("- ") && *item_indent.get_or_insert(indent) == indent) {
            groups.push(ScalingGroup::default());
        }
        let Some(group) = groups.last_mut() else { continue };
        let words: Vec<&str> =
            content.split([' ', ':', '=', '(', ')', ',', '"']).filter(|word| !word.is_empty()).collect();
        for pair in words.windows(2) {
            match *pair {
                ["name" | "Name", name] if group.name.is_empty() => group.name = name.to_owned(),
                ["cloudProviderTarget", number] => group.target = number.parse().ok(),
                ["total" | "registered", number] => group.registered = number.parse().ok(),
                ["maxSize", number] => group.max_size = number.parse().ok(),
                _ => {}
            }
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(status: &str) -> AutoscalerStatus {
        AutoscalerStatus::of(&Meta { name: STATUS_NAME.into(), ..Meta::default() }, Some(status)).unwrap()
    }

    #[test]
    fn both_formats_read_alike() {
        let yaml = read(
            "time: 2026-01-02 15:04:05.5 +0000 UTC\nautoscalerStatus: Running\nnodeGroups:\n\
             - name: gpu\n  health:\n    cloudProviderTarget: 0\n    minSize: 0\n    maxSize: 4\n\
             - health:\n    cloudProviderTarget: 3\n    maxSize: 3\n  name: web\n",
        );
        let text = read(
            "Cluster-autoscaler status at 2026-01-02 15:04:05.5 +0000 UTC:\nCluster-wide:\n  Health: Healthy (ready=3)\n\n\
             NodeGroups:\n  Name:   gpu\n  Health: Healthy (ready=0 cloudProviderTarget=0 (minSize=0, maxSize=4))\n\n  \
             Name:   web\n  Health: Healthy (ready=3 cloudProviderTarget=3 (minSize=1, maxSize=3))\n",
        );
        assert_eq!(yaml, text);
        assert_eq!(yaml.updated, "2026-01-02T15:04:05.5Z".parse().ok());
        let summary: Vec<_> =
            yaml.groups.iter().map(|group| (group.name.as_str(), group.is_empty(), group.can_grow())).collect();
        assert_eq!(summary, [("gpu", true, true), ("web", false, false)]);
    }

    #[test]
    fn an_unknown_format_has_no_groups() {
        assert!(read("nodeGroups:\n- name: web\n  size: 3\n").groups.is_empty());
    }
}
