version: 1
rules:
  service: warn
  service/target-port: deny
  rollout: off
exemptNamespaces: [sandbox, "preview-*"]
systemNamespaces: [kube-system, platform]
tolerableTaints: [dedicated]
harmlessWebhooks: [labels.example.com]
patches:
  pinned-toleration: true
  target-port: false
