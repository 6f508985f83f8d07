use foregate_cluster::scheduler::eviction::EvictionResult;
use foregate_model::kinds::volume::Volume;
use foregate_model::values::text::list;
use foregate_model::{Effect, Finding};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "disruption/local-data",
    summary: "A pod that has to move keeps data in an emptyDir",
    documentation: "\
Only `whatif` finds this. An emptyDir ends with its pod. One in memory is left alone, as is one whose name or mount \
shows it to be scratch space, though `kubectl drain` wants `--delete-emptydir-data` for those too.

Keep what matters on a claim.",
    patches: &[],
    on: &[On::Evicted(check)],
};

const SCRATCH: [&str; 9] = ["tmp", "temp", "cache", "scratch", "run", "log", "logs", "socket", "sockets"];

fn check(eviction_result: &EvictionResult, context: &mut Context) {
    let pod = eviction_result.workload.pod();
    let is_scratch = |text: &str| text.split(['/', '-', '_', '.']).any(|word| SCRATCH.contains(&word));
    let holds_data = |volume: &Volume| {
        let mounts =
            pod.all_containers().flat_map(|(_, each)| &each.volume_mounts).filter(|each| each.name == volume.name);
        let is_on_disk = volume.empty_dir.as_ref().is_some_and(|each| each.medium.is_empty());
        is_on_disk && !is_scratch(&volume.name) && !mounts.into_iter().any(|each| is_scratch(&each.mount_path))
    };
    let kept: Vec<(usize, &Volume)> = pod.volumes.iter().enumerate().filter(|(_, volume)| holds_data(volume)).collect();
    if let Some((index, _)) = kept.first()
        && eviction_result.evicted.is_possible()
        && !eviction_result.is_bare()
    {
        let names = list(kept.iter().map(|(_, volume)| &volume.name));
        let outcome = format!(
            "{} lose what is in its emptyDir {names}",
            if eviction_result.evicted.is_sure() { "will" } else { "may" }
        );
        let finding = Finding::suspect(eviction_result.workload.field("spec.volumes").index(*index), outcome);
        context.report(finding.key("").effect(Effect::Foreseen).fix("copy out what matters, or keep it on a claim"));
    }
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::assert_says;
    use crate::rules::testing::whatif::*;

    #[test]
    fn scratch_space_is_no_loss() {
        let with = |path: &str, source: &str| {
            app(
                "api",
                &format!("volumeMounts: [{{name: work, mountPath: {path}}}]"),
                &format!("volumes: [{{name: work, emptyDir: {{{source}}}}}]"),
                "a b",
            ) + &nodes()
        };
        assert_says(
            &foreseen(RULE.id, "drain a", &with("/uploads", "")),
            &["Suspect", "will lose what is in its emptyDir work"],
        );
        assert_unforeseen(RULE.id, "drain a", &with("/tmp", ""));
        assert_unforeseen(RULE.id, "drain a", &with("/uploads", "medium: Memory"));
    }
}
