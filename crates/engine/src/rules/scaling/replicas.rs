use foregate_cluster::View;
use foregate_model::{FieldPath, Finding, Kind, Meta, Object};

use crate::analysis::scaling::Scaling;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "scaling/replicas",
    summary: "A manifest sets `replicas` that an autoscaler owns, and Argo CD or Flux keeps putting them back",
    documentation: "\
Each sync sets the count back to the manifest's, and the autoscaler then raises it again. `check` reports this for \
what an Argo CD Application or a Flux Kustomization deploys. It is quiet if the Application ignores the field, or if the autoscaler allows only \
that count. Argo \
CD may be told so elsewhere, so the verdict is `suspect`.

Remove `replicas` from the manifest.",
    patches: &[],
    on: &[On::Manifest(check)],
};

fn check(object: &Object, context: &mut Context) {
    let view = context.view;
    let Some(workload) = object.as_workload().filter(|each| each.spec.replicas.is_some()) else { return };
    let Some(scaling) = Scaling::all_of(workload, view).into_iter().find(|each| each.is_horizontal()) else { return };
    let limits = &scaling.scaler.spec;
    let replicas = Some(workload.replicas());
    // An HPA's minimum is 1 unless it says otherwise, and KEDA's is 0.
    let least = limits.min_replicas.unwrap_or(u32::from(scaling.kind == Kind::HorizontalPodAutoscaler));
    if Some(least) == replicas && limits.max_replicas == replicas {
        return;
    }
    let of_repository = workload.metadata.manifest.as_ref().and_then(|manifest| manifest.reset_by);
    let of_cluster = || reset_by(context.before().object(&object.id()).found()?.meta(), view);
    let tool = of_repository.or_else(|| reset_by(&workload.metadata, view)).or_else(of_cluster);
    if let Some(tool) = tool
        && !workload.metadata.annotations.has("kustomize.toolkit.fluxcd.io/ssa")
    {
        let outcome = format!("will have its replicas put back by {tool} at each sync, against {}", scaling.id());
        context
            .report(Finding::suspect(FieldPath::of("spec.replicas"), outcome).fix("remove replicas from the manifest"));
    }
}

fn reset_by(meta: &Meta, view: View) -> Option<&'static str> {
    let tracked = meta.annotation("argocd.argoproj.io/tracking-id").and_then(|id| id.split(':').next());
    // An Application outside Argo CD's own namespace is tracked as NAMESPACE_NAME.
    let Some(name) =
        tracked.or(meta.labels.value("argocd.argoproj.io/instance")).and_then(|name| name.rsplit('_').next())
    else {
        return if meta.labels.has("kustomize.toolkit.fluxcd.io/name") { Some("Flux") } else { None };
    };
    if view.applications().with_name(name).any(|each| each.spec.may_ignore_replicas()) {
        return None;
    }
    Some("Argo CD")
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    #[test]
    fn a_synced_manifest_leaves_the_count_to_its_scaler() {
        let synced =
            annotated(&deployment("api", "", ""), "argocd.argoproj.io/tracking-id: 'shop:apps/Deployment:default/api'");
        assert_says(&checked(RULE.id, &hpa(""), &synced).unwrap(), &["Suspect Warn", "put back by Argo CD"]);
        assert_eq!(checked(RULE.id, &hpa(""), &synced.edit("replicas: 1,", "")), None);
        assert_eq!(checked(RULE.id, &hpa(""), &deployment("api", "", "")), None);
        assert_eq!(checked(RULE.id, &hpa("maxReplicas: 1"), &synced), None);
        assert!(checked(RULE.id, &scaled_object("maxReplicaCount: 1"), &synced).is_some());
        let ignoring = object(
            "argoproj.io/v1alpha1",
            "Application",
            "shop",
            "spec: {ignoreDifferences: [{jsonPointers: [/spec/replicas]}]}",
        );
        assert_eq!(checked(RULE.id, &(hpa("") + &ignoring), &synced), None);
    }
}
