image: {repository: registry.example.com/foregate, tag: 0.1.0, digest: "", pullPolicy: Always, pullSecrets: [{name: pull}]}
nameOverride: ""
fullnameOverride: ""
commonLabels: {team: platform}
mode: warn
logLevel: debug
config: {version: 1, scopes: [{namespaces: [payments], mode: enforce}], registries: [{host: registry.example.com}]}
eks: {cluster: prod, region: eu-west-1, eksctl: ""}
images: {enabled: true, readPullSecrets: true}
audit: {interval: 10m}
webhook:
  enabled: true
  failurePolicy: Fail
  timeoutSeconds: 5
  excludedNamespaces: [kube-system, platform]
  namespaceSelector: {matchLabels: {checked: "true"}}
  objectSelector: {matchLabels: {checked: "true"}}
  impact: {enabled: true, secrets: false}
tls: {source: self, issuerRef: {}, secretName: "", caBundle: "", clientCA: "", clientNames: []}
rbac: {readSecrets: true}
serviceAccount: {create: true, name: "", annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/foregate"}}
serviceMonitor: {enabled: false, labels: {}}
prometheusRule: {enabled: false, labels: {}}
grafanaDashboard: {enabled: true, labels: {}}
networkPolicy: {enabled: true, webhookFrom: [], adminFrom: []}
replicas: 3
hostNetwork: false
ports: {webhook: 9443, admin: 9080}
resources: {requests: {cpu: 100m, memory: 128Mi}}
priorityClassName: system-cluster-critical
nodeSelector: {pool: platform}
tolerations: [{key: platform, operator: Exists}]
affinity: {}
podLabels: {tier: admission}
podAnnotations: {example.com/owner: platform}
env: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
extraArgs: []
extraVolumes: [{name: scratch, emptyDir: {}}]
extraVolumeMounts: [{name: scratch, mountPath: /scratch}]
