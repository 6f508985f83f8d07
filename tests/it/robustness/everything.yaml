apiVersion: v1
kind: Namespace
metadata:
  name: default
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.30}
---
apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {kubernetes.io/hostname: a, topology.kubernetes.io/zone: z1, pool: batch, generation: "5", eks.amazonaws.com/nodegroup: web}
spec:
  unschedulable: false
  taints: [{key: dedicated, value: batch, effect: NoSchedule}]
status:
  allocatable: {cpu: "4", memory: 16Gi, pods: "20", nvidia.com/gpu: "1"}
  conditions: [{type: Ready, status: "True"}]
  nodeInfo: {kubeletVersion: v1.30.1}
---
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: demo, version: "1.31"}
fargateProfiles: [{name: jobs, selectors: [{namespace: "def*", labels: {compute: fargate}}]}]
managedNodeGroups: [{name: web, instanceType: m5.large, maxSize: 1, volumeSize: 80}]
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  limits: {cpu: "8"}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: standard}
      requirements: [{key: karpenter.k8s.aws/instance-family, operator: In, values: [m5]}, {key: generation, operator: Gt, values: ["4"]}]
status: {resources: {cpu: "6"}}
---
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata: {name: standard}
spec: {blockDeviceMappings: [{rootVolume: true, ebs: {volumeSize: 50Gi}}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-status}
data:
  status: |
    nodeGroups:
    - name: eks-web-1
      health:
        cloudProviderTarget: 1
        maxSize: 1
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds}
spec:
  limits: [{type: Container, min: {cpu: 10m}, max: {cpu: "64"}, defaultRequest: {cpu: 100m}, maxLimitRequestRatio: {cpu: "1000"}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {requests.cpu: "10", limits.memory: 64Gi, pods: "30"}}
status: {used: {requests.cpu: "1"}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: fast}
provisioner: ebs.csi.aws.com
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: topology.kubernetes.io/zone, values: [z1]}]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec: {storageClassName: fast, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {token: x}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
  labels: &labels {app: api}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  template:
    metadata: {labels: *labels}
    spec:
      nodeSelector: {pool: batch}
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: generation, operator: Gt, values: ["4"]}]}]
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution: [{labelSelector: {matchLabels: {app: db}}, topologyKey: kubernetes.io/hostname}]
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: *labels}}
      initContainers: [{name: proxy, restartPolicy: Always, ports: [{containerPort: 9000}], resources: {limits: {memory: 512m}}}]
      containers:
        - name: api
          args: ["--listen=:8081"]
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {port: 8080, path: /healthz}}
          env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: token, key: token}}}]
          resources:
            requests: {cpu: 500m, memory: 1Gi, ephemeral-storage: 1Gi}
          volumeMounts: [{name: data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}, {name: settings, configMap: {name: settings}}]
---
apiVersion: v1
kind: Pod
metadata:
  name: api-5d-a
  labels: {app: api, pod-template-hash: 5d}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: api-5d, controller: true}]
spec: {nodeName: a, priority: 0, containers: [{name: api, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: "1"}}}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  jobTemplate:
    spec:
      parallelism: 2
      template:
        metadata: {labels: {compute: fargate}}
        spec:
          containers: [{name: report, securityContext: {capabilities: {add: [NET_ADMIN]}}, resources: {requests: {cpu: "1", memory: 8Gi}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  serviceName: db
  volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: fast}}]
  template:
    metadata: {labels: {app: db}}
    spec: {hostNetwork: true, containers: [{name: db, ports: [{containerPort: 80}], resources: {limits: {cpu: "3", nvidia.com/gpu: "1"}}}]}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  annotations:
    service.beta.kubernetes.io/aws-load-balancer-type: external
    service.beta.kubernetes.io/aws-load-balancer-nlb-target-type: instance
    service.beta.kubernetes.io/aws-load-balancer-healthcheck-interval: "10"
    service.beta.kubernetes.io/aws-load-balancer-ssl-ports: "443,http"
    service.beta.kubernetes.io/aws-load-balancer-attributes: load_balancing.cross_zone.enabled=true
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector: {app: api}
  ports:
    - {name: http, port: 80}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api}
spec: {podSelector: {matchLabels: {app: api}}, ingress: [{ports: [{port: 80, endPort: 81}]}]}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: alb}
spec: {controller: ingress.k8s.aws/alb}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: door
  annotations:
    alb.ingress.kubernetes.io/group.name: shop
    alb.ingress.kubernetes.io/group.order: "10"
    alb.ingress.kubernetes.io/listen-ports: '[{"HTTP": 80}, {"HTTPS": 443}]'
    alb.ingress.kubernetes.io/ssl-redirect: "443"
    alb.ingress.kubernetes.io/healthcheck-interval-seconds: "30"
    alb.ingress.kubernetes.io/success-codes: 200-299
    alb.ingress.kubernetes.io/target-group-attributes: slow_start.duration_seconds=30
    alb.ingress.kubernetes.io/actions.split: '{"type": "forward", "forwardConfig": {"targetGroups": [{"serviceName": "api", "servicePort": 80, "weight": 20}]}}'
    alb.ingress.kubernetes.io/conditions.split: '[{"field": "path-pattern", "pathPatternConfig": {"values": ["/b/*"]}}]'
spec:
  ingressClassName: alb
  rules:
    - host: "*.example.com"
      http:
        paths:
          - {path: /*, pathType: ImplementationSpecific, backend: {service: {name: split, port: {name: use-annotation}}}}
          - {path: /api, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: side
  annotations:
    kubernetes.io/ingress.class: nginx
    nginx.ingress.kubernetes.io/rewrite-target: /$2
    nginx.ingress.kubernetes.io/proxy-body-size: 8m
spec:
  tls: [{hosts: [side.example.com], secretName: token}]
  rules:
    - host: side.example.com
      http:
        paths: [{path: "/a(/|$)(.*)", pathType: ImplementationSpecific, backend: {service: {name: api, port: {name: http}}}}]
