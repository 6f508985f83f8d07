image:
  # A released chart names its own image here. For this one, build and push an image, and name it.
  repository: foregate
  # The default is the chart's appVersion.
  tag: ""
  # Such as sha256:0123..., which pins the image whatever the tag says.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# These rename the objects. nameOverride is in the Deployment's selector too, so set it only at the first install.
nameOverride: ""
fullnameOverride: ""
# For every object and pod, and in no selector.
commonLabels: {}

# enforce denies, warns and patches; warn only warns. It is warn if either this or config.mode says so.
mode: enforce
logLevel: info
# The content of the configuration file. Replicas reload it without a restart.
config: {}

eks:
  # The cluster's name. With it, Fargate profiles, node groups and subnets are read from AWS.
  cluster: ""
  region: ""
  # Or an eksctl file's text: --set-file eks.eksctl=cluster.yaml
  eksctl: ""

images:
  # Ask the registries that config.registries lists about the containers' images.
  enabled: false
  # Log in with the pods' pull Secrets. This grants `get` on all Secrets; the values stay in memory.
  readPullSecrets: false

dryRunPods:
  # Beside a mutating webhook that Foregate does not know, faults only warn. With this, a dry run of the Pod settles
  # them. It grants `create` on pods, and adds a ValidatingAdmissionPolicy (Kubernetes 1.30) that allows only dry runs.
  enabled: false

audit:
  # How often to audit the cluster and write Events and reports, such as 10m. Empty for never.
  interval: ""

webhook:
  # false removes both webhook configurations and leaves the rest running.
  enabled: true
  failurePolicy: Ignore
  # Reads that confirm a denial may take 1.5 s.
  timeoutSeconds: 3
  # The API server never calls Foregate for these, nor for the release's own namespace.
  excludedNamespaces: [kube-system, kube-public, kube-node-lease]
  # Label selectors that narrow it further. Whoever writes an object can evade objectSelector by its labels.
  namespaceSelector: {}
  objectSelector: {}
  # The mutating webhook is sent only what mode, config and eks let it patch. Use false if you change those without Helm.
  followsValues: true
  # Warnings on deletions, and on writes that strand what runs. These always fail open.
  impact:
    enabled: true
    # Also for Secrets. The API server then sends Foregate their values, which it drops as it reads them.
    secrets: false

tls:
  # self, certManager or secret.
  source: self
  # With `self`: Foregate registers paths that hold a secret, and answers no others.
  secretPath: true
  # For certManager: an issuer that puts its CA in ca.crt. The default is a CA of the chart's own.
  issuerRef: {}
  # For secret: a kubernetes.io/tls Secret of yours, and its CA in PEM.
  secretName: ""
  caBundle: ""
  # CAs in PEM. With them, only a client that has a certificate of theirs may call the webhook.
  clientCA: ""
  # And only one with one of these names.
  clientNames: []

rbac:
  # Lets rules see that a Secret or its key is missing. RBAC cannot grant keys without values; Foregate drops the values.
  readSecrets: false

serviceAccount:
  # false uses the existing one that `name` gives. The chart still binds its roles to it.
  create: true
  name: ""
  # Such as eks.amazonaws.com/role-arn.
  annotations: {}

serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's sidecar. It has the label grafana_dashboard: "1" besides these.
grafanaDashboard:
  enabled: false
  labels: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers for each port; an empty list admits everyone. webhookFrom must cover the API server.
  webhookFrom: []
  adminFrom: []

replicas: 2
# For clusters whose API server cannot reach pod addresses. Both ports must then be free on the nodes.
hostNetwork: false
ports:
  webhook: 8443
  admin: 8080
# The request covers 500 nodes and 10,000 pods. There is no memory limit, because the need grows with the cluster.
resources:
  requests:
    cpu: 50m
    memory: 96Mi
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}
env: []
# Further flags of `foregate serve`.
extraArgs: []
extraVolumes: []
extraVolumeMounts: []
