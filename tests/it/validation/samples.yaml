# Valid objects with many fields, for the seeded edits. NNN becomes a number, so that each edit has its own name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop-NNN
  namespace: default
  labels: {app.kubernetes.io/name: shop, version: "1.2"}
  annotations: {example.com/owner: Team One}
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 120
  revisionHistoryLimit: 3
  selector:
    matchLabels: {app: shop}
    matchExpressions: [{key: tier, operator: In, values: [web]}]
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  template:
    metadata: {labels: {app: shop, tier: web}, annotations: {prometheus.io/port: "9090"}}
    spec:
      serviceAccountName: shop
      terminationGracePeriodSeconds: 30
      imagePullSecrets: [{name: registry}]
      initContainers:
        - {name: migrate, image: example.com/shop:1, command: [migrate], args: [--up]}
      containers:
        - name: shop
          image: example.com/shop:1
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - {name: http, containerPort: 8080, protocol: TCP}
            - {name: metrics, containerPort: 9090}
          env:
            - {name: MODE, value: live}
            - {name: POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
            - {name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}
            - {name: CORES, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
            - {name: TOKEN, valueFrom: {secretKeyRef: {name: shop, key: token, optional: true}}}
            - {name: THEME, valueFrom: {configMapKeyRef: {name: shop, key: theme.txt}}}
          envFrom:
            - {prefix: SHOP_, configMapRef: {name: shop}}
            - {secretRef: {name: shop}}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: 1, memory: 256Mi, ephemeral-storage: 1Gi}
          readinessProbe:
            httpGet: {path: /ready, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: ready}]}
            periodSeconds: 5
            successThreshold: 2
          livenessProbe: {tcpSocket: {port: 8080}, failureThreshold: 3, successThreshold: 1}
          startupProbe: {exec: {command: [test, -f, /ready]}, initialDelaySeconds: 1, timeoutSeconds: 2}
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL], add: [NET_BIND_SERVICE]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: settings, mountPath: /etc/shop/app.conf, subPath: app.conf, readOnly: true}
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: settings, configMap: {name: shop, defaultMode: 420, items: [{key: app.conf, path: app.conf, mode: 256}]}}
        - {name: cache, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent-NNN, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: true
      hostPID: true
      dnsPolicy: None
      dnsConfig: {nameservers: [10.0.0.10], searches: [svc.cluster.local], options: [{name: ndots, value: "2"}]}
      hostAliases: [{ip: 10.1.2.3, hostnames: [db.internal]}]
      priorityClassName: system-node-critical
      nodeSelector: {kubernetes.io/os: linux}
      os: {name: linux}
      tolerations:
        - {operator: Exists}
        - {key: dedicated, operator: Equal, value: batch, effect: NoSchedule}
        - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
      containers:
        - name: agent
          image: example.com/agent:1
          ports: [{containerPort: 9100, hostPort: 9100}, {containerPort: 8125, hostPort: 8125, protocol: UDP}]
          securityContext: {privileged: true}
          livenessProbe: {grpc: {port: 9100}, terminationGracePeriodSeconds: 5}
          volumeMounts:
            - {name: host, mountPath: /host, mountPropagation: Bidirectional}
            - {name: identity, mountPath: /identity, subPathExpr: pods/own}
      volumes:
        - {name: host, hostPath: {path: /var/lib/agent, type: DirectoryOrCreate}}
        - name: identity
          projected:
            defaultMode: 292
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600, audience: vault}
              - secret: {name: agent, items: [{key: key, path: tls/key}]}
              - configMap: {name: agent, items: [{key: ca, path: tls/ca}]}
              - downwardAPI:
                  items:
                    - {path: labels, fieldRef: {fieldPath: metadata.labels}}
                    - {path: memory, resourceFieldRef: {containerName: agent, resource: limits.memory, divisor: 1Mi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store-NNN, namespace: default}
spec:
  serviceName: store
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Retain}
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      securityContext:
        fsGroup: 2000
        fsGroupChangePolicy: OnRootMismatch
        runAsGroup: 2000
        supplementalGroups: [3000]
        sysctls: [{name: net.core.somaxconn, value: "1024"}]
        seccompProfile: {type: Localhost, localhostProfile: profiles/store.json}
      containers:
        - {name: store, image: example.com/store:1, volumeMounts: [{name: data, mountPath: /data}]}
      volumes:
        - {name: login, secret: {secretName: store, defaultMode: 256}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: solo-NNN, namespace: default, finalizers: [example.com/keep]}
spec:
  restartPolicy: Never
  activeDeadlineSeconds: 600
  hostname: solo
  subdomain: tools
  shareProcessNamespace: true
  readinessGates: [{conditionType: example.com/registered}]
  schedulingGates: [{name: example.com/quota}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
          - matchExpressions:
              - {key: pool, operator: NotIn, values: [spot]}
              - {key: example.com/generation, operator: Gt, values: ["4"]}
          - matchFields: [{key: metadata.name, operator: In, values: [node-a]}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 10, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: solo}}, namespaces: [default]}
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 100, podAffinityTerm: {topologyKey: zone, namespaceSelector: {}, labelSelector: {}}}
  topologySpreadConstraints:
    - {maxSkew: 1, minDomains: 2, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor}
    - {maxSkew: 2, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}, matchLabelKeys: [app]}
  initContainers:
    - {name: proxy, image: example.com/proxy:1, restartPolicy: Always, startupProbe: {httpGet: {port: 15021}}}
  containers:
    - name: solo
      image: example.com/solo:1
      resources: {limits: {example.com/gpu: 1, hugepages-2Mi: 4Mi, memory: 1Gi}}
      lifecycle: {postStart: {httpGet: {port: 80, path: /warm}}, preStop: {sleep: {seconds: 5}}}
      volumeDevices: [{name: raw, devicePath: /dev/raw}]
  volumes:
    - {name: raw, persistentVolumeClaim: {claimName: raw}}
    - {name: shared, nfs: {server: files.internal, path: /exports}}
    - {name: keys, csi: {driver: secrets.example.com, readOnly: true, volumeAttributes: {class: keys}}}
    - name: scratch
      ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: load-NNN, namespace: default}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      - {action: FailJob, onExitCodes: {containerName: load, operator: In, values: [2, 3]}}
      - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    spec: {restartPolicy: Never, containers: [{name: load, image: example.com/load:1}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly-NNN, namespace: default}
spec:
  schedule: "*/15 1-5 * * mon"
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 100
  successfulJobsHistoryLimit: 1
  suspend: false
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 900
      template:
        spec: {restartPolicy: OnFailure, containers: [{name: nightly, image: example.com/nightly:1}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: legacy-NNN, namespace: default}
spec:
  replicas: 1
  selector: {app: legacy}
  template: {metadata: {labels: {app: legacy}}, spec: {containers: [{name: legacy, image: example.com/legacy:1}]}}
---
apiVersion: v1
kind: Service
metadata: {name: front-NNN, namespace: default}
spec:
  type: LoadBalancer
  loadBalancerClass: example.com/balancer
  loadBalancerSourceRanges: [10.0.0.0/8]
  externalTrafficPolicy: Local
  internalTrafficPolicy: Cluster
  allocateLoadBalancerNodePorts: true
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 600}}
  selector: {app: shop}
  ports:
    - {name: http, port: 80, targetPort: http, appProtocol: http}
    - {name: dns, port: 53, targetPort: 5353, protocol: UDP, nodePort: 30053}
---
apiVersion: v1
kind: Service
metadata: {name: peers-NNN, namespace: default}
spec: {clusterIP: None, ipFamilyPolicy: SingleStack, ipFamilies: [IPv4], selector: {app: store}, ports: [{port: 7000}]}
---
apiVersion: v1
kind: Service
metadata: {name: outside-NNN, namespace: default}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: site-NNN, namespace: default}
spec:
  ingressClassName: nginx
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: static}}
  tls: [{hosts: ["*.example.com"], secretName: site}]
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: front, port: {name: http}}}}
          - {path: /api(/.*), pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: edge-NNN}
spec:
  controller: example.com/edge
  parameters: {apiGroup: example.com, kind: Edge, name: edge, scope: Namespace, namespace: edge}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: fence-NNN, namespace: default}
spec:
  podSelector: {matchExpressions: [{key: app, operator: DoesNotExist}]}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {team: web}}, podSelector: {}}]
      ports: [{port: http, protocol: TCP}]
  egress:
    - to: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]
      ports: [{port: 32000, endPort: 32100}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: files-NNN, namespace: default}
spec:
  accessModes: [ReadWriteMany, ReadOnlyMany]
  volumeMode: Filesystem
  storageClassName: shared
  selector: {matchLabels: {disk: files}}
  resources: {requests: {storage: 5Gi}}
  dataSourceRef: {apiGroup: snapshot.storage.k8s.io, kind: VolumeSnapshot, name: monday}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-NNN}
spec:
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOncePod]
  persistentVolumeReclaimPolicy: Retain
  csi: {driver: disks.example.com, volumeHandle: vol-1, nodeStageSecretRef: {name: disks, namespace: storage}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: local-NNN}
spec:
  capacity: {storage: 1Ti}
  accessModes: [ReadWriteOnce]
  local: {path: /mnt/ssd}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: node, operator: In, values: [a]}]}]}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast-NNN}
provisioner: disks.example.com
parameters: {type: ssd}
reclaimPolicy: Retain
allowVolumeExpansion: true
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a, b]}]}]
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: disks-NNN.example.com}
spec:
  attachRequired: true
  fsGroupPolicy: File
  volumeLifecycleModes: [Persistent]
  tokenRequests: [{audience: vault, expirationSeconds: 3600}]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-NNN
  namespace: default
  ownerReferences: [{apiVersion: v1, kind: Pod, name: solo, uid: 3f1c, controller: true}]
immutable: true
data: {app.conf: "listen 80"}
binaryData: {logo.png: iVBORw0KGgo=}
---
apiVersion: v1
kind: Secret
metadata: {name: site-NNN, namespace: default}
type: kubernetes.io/tls
data: {tls.crt: Y2VydA==}
stringData: {tls.key: key}
---
apiVersion: v1
kind: Secret
metadata: {name: registry-NNN, namespace: default}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: e30=}
---
apiVersion: v1
kind: ServiceAccount
metadata: {generateName: shop-NNN-, namespace: default}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Namespace
metadata: {name: team-NNN, labels: {team: web}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: "shop:reader-NNN", namespace: default}
rules: [{apiGroups: ["", apps], resources: [pods, deployments], resourceNames: [shop], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: scraper-NNN}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {aggregate: "true"}}]}
rules: [{nonResourceURLs: [/metrics], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers-NNN, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: shop}, {kind: Group, name: "team:web", apiGroup: rbac.authorization.k8s.io}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: scrapers-NNN}
roleRef: {kind: ClusterRole, name: scraper}
subjects: [{kind: ServiceAccount, name: agent, namespace: default}, {kind: User, name: ci@example.com}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop-NNN, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
    - {type: ContainerResource, containerResource: {name: memory, container: shop, target: {type: AverageValue, averageValue: 200Mi}}}
    - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: 100}}}
    - {type: External, external: {metric: {name: queue}, target: {type: Value, value: 30}}}
    - type: Object
      object: {describedObject: {apiVersion: v1, kind: Service, name: front}, metric: {name: hits}, target: {type: Value, value: 1k}}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Percent, value: 10, periodSeconds: 60}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: store-NNN, namespace: default}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: store}, maxReplicas: 5, targetCPUUtilizationPercentage: 80}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop-NNN, namespace: default}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: shop}}}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team-NNN, namespace: default}
spec:
  hard: {requests.cpu: 10, limits.memory: 20Gi, pods: 50}
  scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: team-NNN, namespace: default}
spec:
  limits:
    - {type: Container, min: {cpu: 10m}, defaultRequest: {cpu: 100m}, default: {cpu: 500m}, max: {cpu: 2}}
    - {type: PersistentVolumeClaim, max: {storage: 100Gi}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high-NNN}
value: 1000
preemptionPolicy: Never
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox-NNN}
handler: runsc
overhead: {podFixed: {cpu: 100m}}
scheduling: {nodeSelector: {sandbox: "true"}, tolerations: [{key: sandbox, operator: Exists}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: injector-NNN}
webhooks:
  - name: inject.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    reinvocationPolicy: IfNeeded
    matchPolicy: Equivalent
    timeoutSeconds: 5
    clientConfig: {caBundle: Y2VydA==, service: {name: injector, namespace: mesh, path: /inject/pods, port: 8443}}
    namespaceSelector: {matchLabels: {mesh: enabled}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods], scope: Namespaced}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard-NNN}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1, v1beta1]
    sideEffects: NoneOnDryRun
    clientConfig: {url: "https://guard.example.com/check"}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small-NNN}
spec:
  failurePolicy: Fail
  matchConstraints: {resourceRules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}
  validations: [{expression: object.spec.replicas < 50, reason: Invalid, message: too many replicas}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small-NNN}
spec:
  policyName: small
  validationActions: [Deny, Audit]
  paramRef: {name: limits, namespace: default, parameterNotFoundAction: Deny}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.metrics-NNN.example.com}
spec:
  group: metrics-NNN.example.com
  version: v1
  groupPriorityMinimum: 100
  versionPriority: 100
  insecureSkipTLSVerify: true
  service: {name: metrics, namespace: monitoring, port: 443}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: outside-NNN, namespace: default}
addressType: IPv4
endpoints: [{addresses: [10.1.2.3]}]
ports: [{name: db, port: 5432, protocol: TCP}]
---
apiVersion: example.com/v1
kind: Pipeline
metadata: {name: orders-NNN, namespace: default, labels: {team: web}}
spec:
  mode: Stream
  minWorkers: 1
  maxWorkers: 4
  share: 0.5
  spare: 25%
  timeout: 90s
  notBefore: "2030-01-31T12:00:00Z"
  owner: team-web
  namespace: orders
  max-age: 30
  memory: 512Mi
  subnet: 10.0.0.0/16
  source: {queue: {name: orders}}
  tags: [paid, eu]
  limits: {events: 100, bytes: 2000}
  stages:
    - {name: parse, port: 8080, retries: 2}
    - {name: store, port: 8081, protocol: UDP, after: parse}
  settings: {anything: {goes: [1, here]}}
  manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: b}}
  note: null
