use foregate_cluster::Lookup;
use foregate_model::kinds::pod::PodSpec;
use foregate_model::{Doubt, FieldPath, Finding, Kind, Meta, Object, ObjectRef};

use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "job/hook-order",
    summary: "A hook needs what its release makes only after it",
    documentation: "\
Helm runs a `pre-install` hook, and Argo CD a `PreSync` hook, before any ordinary object of the release exists, and \
waits for it to end. Hooks of a higher weight, and later sync waves, come after it too. If its pod needs a \
ServiceAccount, ConfigMap, Secret or claim from among those, it never starts, and the install times out. `check` \
reports this where the cluster does not have the object yet. Without a cluster, that is `suspect`.

Make the object a hook of the same phase with a lower weight, or run the Job later.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    let Some(workload) = object.as_workload().filter(|each| matches!(each.kind, Kind::Job | Kind::Pod)) else { return };
    let own = turn(&workload.metadata);
    let namespace = workload.namespace();
    if !own.0 && !workload.metadata.annotations.has(WAVE) {
        return;
    }
    for (kind, name) in needs(workload.pod()) {
        let id = ObjectRef::new(kind, namespace, name);
        let needed = context.view.object(&id).found();
        let stored = context.before().object(&id);
        let comes_later = |other: &&Object| (!turn(other.meta()).0, turn(other.meta()).1) > (!own.0, own.1);
        if needed.filter(comes_later).is_none() || matches!(stored, Lookup::Found(_)) {
            continue;
        }
        let outcome =
            format!("will never start: it needs {kind} {name}, which its release makes only after it has ended");
        context.report_once(
            Finding::fails(FieldPath::of("metadata.annotations"), outcome)
                .key(id.to_string())
                .fix(format!(
                    "make {kind} {name} a hook of the same phase with a lower weight or wave, or run this one later"
                ))
                .doubt(
                    Doubt::Unseen,
                    (!stored.is_absent()).then(|| "it works where an earlier install has left the object".to_owned()),
                )
                .doubted(Doubt::Elsewhere),
        );
    }
}

const WAVE: &str = "argocd.argoproj.io/sync-wave";

/// Whether it comes before the release's ordinary objects, and its place among its like.
fn turn(meta: &Meta) -> (bool, i32) {
    let has = |key, phase| meta.annotation(key).is_some_and(|phases| phases.contains(phase));
    let is_early = has("helm.sh/hook", "pre-install") || has("argocd.argoproj.io/hook", "PreSync");
    let place = meta.annotation(WAVE).or(meta.annotation("helm.sh/hook-weight").filter(|_| is_early));
    let is_late = meta.is_hook() && !is_early && !has("argocd.argoproj.io/hook", "Sync")
        || has("argocd.argoproj.io/hook", "PostSync");
    (is_early, if is_late { i32::MAX } else { place.and_then(|place| place.trim().parse().ok()).unwrap_or(0) })
}

fn needs(pod: &PodSpec) -> Vec<(Kind, &str)> {
    let mut all: Vec<(Kind, &str)> = pod.claim_names().map(|name| (Kind::PersistentVolumeClaim, name)).collect();
    all.extend(Some((Kind::ServiceAccount, pod.account())).filter(|(_, name)| *name != "default"));
    for (_, container) in pod.all_containers() {
        let keys = container
            .env
            .iter()
            .filter_map(|each| each.value_from.as_ref())
            .map(|from| (&from.config_map_key_ref, &from.secret_key_ref));
        for (map, secret) in keys.chain(container.env_from.iter().map(|from| (&from.config_map_ref, &from.secret_ref)))
        {
            let both = [(Kind::ConfigMap, map), (Kind::Secret, secret)].into_iter();
            all.extend(
                both.filter_map(|(kind, each)| {
                    Some((kind, each.as_ref().filter(|each| !each.optional)?.name.as_str()))
                }),
            );
        }
    }
    for (_, volume) in pod.used_volumes() {
        let both = [(Kind::ConfigMap, &volume.config_map), (Kind::Secret, &volume.secret)].into_iter();
        all.extend(
            both.filter_map(|(kind, each)| Some((kind, each.as_ref().filter(|each| !each.optional)?.object_name()))),
        );
    }
    all
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn told(cluster: &str, hook: &str, of_map: &str) -> Option<String> {
        let seed = annotated(&job("seed", "envFrom: [{configMapRef: {name: site}}]", ""), hook);
        checked(RULE.id, cluster, &(seed + &annotated(&site(&["a"]), of_map)))
    }

    #[test]
    fn an_early_hook_has_only_what_came_before_it() {
        let early = "helm.sh/hook: pre-install";
        assert_says(&told("", early, "").unwrap(), &["Fails Warn", "needs ConfigMap site"]);
        assert_says(
            &told("", early, "helm.sh/hook: pre-install, helm.sh/hook-weight: '5'").unwrap(),
            &["lower weight"],
        );
        assert_eq!(told("", early, early), None);
        assert_eq!(told(&site(&["a"]), early, ""), None);
        assert_eq!(told("", "helm.sh/hook: post-install", ""), None);
        assert_says(&told("", "argocd.argoproj.io/sync-wave: '-1'", "").unwrap(), &["Fails Warn"]);
    }
}
