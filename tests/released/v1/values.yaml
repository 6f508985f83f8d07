image: {repository: registry.example.com/foregate, tag: 0.1.0, pullPolicy: Always, pullSecrets: [{name: pull}]}
mode: warn
logLevel: debug
config: {version: 1, tolerableTaints: [dedicated]}
eks: {cluster: prod, region: eu-west-1, eksctl: ""}
audit: {interval: 10m}
webhook: {enabled: true, failurePolicy: Fail, timeoutSeconds: 5, excludedNamespaces: [kube-system, platform]}
tls: {source: self, issuerRef: {}, secretName: "", caBundle: "", clientCA: "", clientNames: []}
rbac: {readSecrets: true}
serviceAccount: {annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/foregate"}}
serviceMonitor: {enabled: false, labels: {}}
replicas: 3
hostNetwork: false
ports: {webhook: 9443, admin: 9080}
resources: {requests: {cpu: 100m, memory: 128Mi}}
priorityClassName: system-cluster-critical
nodeSelector: {pool: platform}
tolerations: [{key: platform, operator: Exists}]
affinity: {}
podLabels: {team: platform}
podAnnotations: {example.com/owner: platform}
env: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
