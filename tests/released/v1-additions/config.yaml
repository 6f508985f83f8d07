version: 1
mode: warn
scopes:
  - {groups: [platform-admins], users: ["ci-*"], mode: warn}
  - namespaces: ["shop*"]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}
    mode: enforce
    rules: {probe: warn}
noOverride: [schedule/too-large]
rules:
  service: warn
  service/target-port: deny
  rollout: off
exemptNamespaces: [sandbox, "preview-*"]
systemNamespaces: [kube-system, platform]
tolerableTaints: [dedicated]
mutators:
  sizer.example.com: [placement, tolerations, size, ports, probes, security, containers]
harmlessWebhooks: [labels.example.com]
patches:
  pinned-toleration: true
  target-port: false
registries:
  - {host: docker.io, mirrors: [harbor.example.com/hub], tokenHosts: [auth.example.com], redirectHosts: [cdn.example.com]}
  - {host: harbor.example.com, proxy: "http://proxy.example.com:3128", plainHttp: true}
clusters:
  - {paths: [clusters/production], snapshot: snapshot.json, context: production}
