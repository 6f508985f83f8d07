use foregate_model::Finding;

use super::mounted;
use crate::analysis::pods::Pods;
use crate::rules::{Context, On, Rule};

pub const RULE: Rule = Rule {
    id: "reference/config-map",
    summary: "A pod needs a ConfigMap, or a key of one, that does not exist",
    documentation: "\
The kubelet does not start a container until every ConfigMap and key that it names in `env`, `envFrom` or a mounted \
volume exists in the pod's own namespace. The finding says if the ConfigMap is in another namespace or has a similar \
name, such as one with Kustomize's hash.

A variable cannot take a key of `binaryData`.

A reference marked `optional` gets no finding. The verdict is `suspect` where an operator, or a pod whose ServiceAccount \
may create ConfigMaps, could still make it.

Create the ConfigMap or the key, or correct the name.",
    patches: &[],
    on: &[On::Workload(check)],
};

fn check(pods: &Pods, context: &mut Context) {
    mounted::check(context.view.config_maps(), |map| Some(&map.data), pods, context);
    mounted::check_binary_keys(pods, context);
    context.qualify(|finding| Finding { recurs_at_restart: true, ..finding });
}

#[cfg(test)]
mod tests {
    use super::RULE;
    use crate::rules::testing::*;

    fn mounting(source: &str) -> String {
        deployment("api", "volumeMounts: [{name: v}]", &format!("volumes: [{{name: v, configMap: {{{source}}}}}]"))
    }

    #[test]
    fn an_absent_map_is_traced_to_its_lookalike() {
        let hashed = object("v1", "ConfigMap", "settings-7h5d", "data: {a: b}");
        insta::assert_snapshot!(caught(RULE.id, &hashed, &mounting("name: settings")), @r"
        Waits Warn: Deployment default/api will stay in ContainerCreating: ConfigMap settings does not exist
        namespace default has a ConfigMap named settings-7h5d
        fix: use the name settings-7h5d, or create ConfigMap settings in namespace default
        ");
        for healthy in
            ["name: settings-7h5d", "name: settings, optional: true", "name: kube-root-ca.crt, items: [{key: ca.crt}]"]
        {
            assert_quiet(RULE.id, &hashed, &mounting(healthy));
        }
    }

    #[test]
    fn another_namespace_and_a_missing_item_are_named() {
        let elsewhere = object("v1", "ConfigMap", "settings, namespace: shop", "");
        assert_says(&caught(RULE.id, &elsewhere, &mounting("name: settings")), &["exists in namespace shop"]);
        let here = object("v1", "ConfigMap", "settings", "data: {app.yml: x}");
        assert_says(
            &caught(RULE.id, &here, &mounting("name: settings, items: [{key: app.yaml}]")),
            &["use the key app.yml"],
        );
    }

    #[test]
    fn an_unmounted_volume_stops_nothing() {
        assert_says(&caught(RULE.id, "", &mounting("name: settings")), &["Waits"]);
        assert_quiet(RULE.id, "", &mounting("name: settings").edit("volumeMounts: [{name: v}]", ""));
    }

    #[test]
    fn only_a_volume_reads_binary_data() {
        let map = object("v1", "ConfigMap", "site", "binaryData: {port: ODA=}");
        let variable =
            deployment("api", "env: [{name: PORT, valueFrom: {configMapKeyRef: {name: site, key: port}}}]", "");
        assert_says(&caught(RULE.id, &map, &variable), &["Waits Warn", "only in binaryData"]);
        assert_quiet(
            RULE.id,
            &map,
            &crate::rules::testing::mounting(
                "{name: site}",
                "{name: site, configMap: {name: site, items: [{key: port}]}}",
            ),
        );
    }
}
