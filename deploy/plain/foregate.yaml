# Generated from deploy/chart by deploy/generate.sh.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  # Neither a single replica nor a broken one may hold up a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: "foregate"
      app.kubernetes.io/instance: "foregate"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "foregate"
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
---
# Foregate fills it. It is listed so that an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  name: foregate-tls
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
  annotations:
    foregate.dev/secret-path: "true"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
data:
  config.yaml: |
    mode: enforce
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: foregate
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
rules:
  - apiGroups: [""]
    resources: [configmaps, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, resourcequotas, serviceaccounts, services]
    verbs: [list, watch]
  - apiGroups: ["admissionregistration.k8s.io"]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings, mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [list, watch]
  - apiGroups: ["apiregistration.k8s.io"]
    resources: [apiservices]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: ["apps.kruise.io"]
    resources: [advancedcronjobs, clonesets, daemonsets, statefulsets]
    verbs: [list, watch]
  - apiGroups: ["argoproj.io"]
    resources: [analysistemplates, cronworkflows, rollouts, workflowtemplates]
    verbs: [list, watch]
  - apiGroups: ["autoscaling"]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: ["autoscaling.k8s.io"]
    resources: [verticalpodautoscalers]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: ["bitnami.com"]
    resources: [sealedsecrets]
    verbs: [list, watch]
  - apiGroups: ["cert-manager.io"]
    resources: [certificates, clusterissuers, issuers]
    verbs: [list, watch]
  - apiGroups: ["eks.amazonaws.com"]
    resources: [ingressclassparams, nodeclasses]
    verbs: [list, watch]
  - apiGroups: ["elbv2.k8s.aws"]
    resources: [ingressclassparams]
    verbs: [list, watch]
  - apiGroups: ["external-secrets.io"]
    resources: [clusterexternalsecrets, externalsecrets, pushsecrets]
    verbs: [list, watch]
  - apiGroups: ["gateway.envoyproxy.io"]
    resources: [envoyproxies, httproutefilters]
    verbs: [list, watch]
  - apiGroups: ["gateway.k8s.aws"]
    resources: [listenerruleconfigurations, loadbalancerconfigurations, targetgroupconfigurations]
    verbs: [list, watch]
  - apiGroups: ["gateway.networking.k8s.io"]
    resources: [gatewayclasses, gateways, grpcroutes, httproutes, listenersets, referencegrants, tcproutes, tlsroutes, udproutes]
    verbs: [list, watch]
  - apiGroups: ["kafka.strimzi.io"]
    resources: [kafkaconnects, kafkanodepools, kafkas, kafkausers]
    verbs: [list, watch]
  - apiGroups: ["karpenter.k8s.aws"]
    resources: [ec2nodeclasses]
    verbs: [list, watch]
  - apiGroups: ["karpenter.sh"]
    resources: [nodeoverlays, nodepools]
    verbs: [list, watch]
  - apiGroups: ["keda.sh"]
    resources: [clustertriggerauthentications, scaledjobs, scaledobjects, triggerauthentications]
    verbs: [list, watch]
  - apiGroups: ["kyverno.io"]
    resources: [clusterpolicies, policies]
    verbs: [list, watch]
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: ["monitoring.coreos.com"]
    resources: [alertmanagers, thanosrulers]
    verbs: [list, watch]
  - apiGroups: ["multicluster.x-k8s.io"]
    resources: [serviceimports]
    verbs: [list, watch]
  - apiGroups: ["mutations.gatekeeper.sh"]
    resources: [assign, assignimage, assignmetadata, modifyset]
    verbs: [list, watch]
  - apiGroups: ["networking.istio.io"]
    resources: [destinationrules, gateways, serviceentries, sidecars, virtualservices]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: [ingressclasses, ingresses, networkpolicies]
    verbs: [list, watch]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: ["policies.kyverno.io"]
    resources: [mutatingpolicies, namespacedmutatingpolicies]
    verbs: [list, watch]
  - apiGroups: ["policy"]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: ["postgresql.cnpg.io"]
    resources: [clusters, poolers, scheduledbackups]
    verbs: [list, watch]
  - apiGroups: ["ray.io"]
    resources: [rayclusters, rayservices]
    verbs: [list, watch]
  - apiGroups: ["rbac.authorization.k8s.io"]
    resources: [clusterrolebindings, clusterroles, rolebindings, roles]
    verbs: [list, watch]
  - apiGroups: ["resource.k8s.io"]
    resources: [deviceclasses, resourceclaims, resourceclaimtemplates]
    verbs: [list, watch]
  - apiGroups: ["route.openshift.io"]
    resources: [routes]
    verbs: [list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: ["secrets-store.csi.x-k8s.io"]
    resources: [secretproviderclasses]
    verbs: [list, watch]
  - apiGroups: ["serving.knative.dev"]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: ["snapshot.storage.k8s.io"]
    resources: [volumesnapshotclasses]
    verbs: [list, watch]
  - apiGroups: ["storage.k8s.io"]
    resources: [csidrivers, csinodes, storageclasses]
    verbs: [list, watch]
  - apiGroups: ["traefik.containo.us"]
    resources: [ingressroutes, middlewares]
    verbs: [list, watch]
  - apiGroups: ["traefik.io"]
    resources: [ingressroutes, ingressroutetcps, ingressrouteudps, middlewares, traefikservices]
    verbs: [list, watch]
  # To inject the CA bundle and the secret path.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [foregate]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: foregate
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: foregate}
subjects:
  - {kind: ServiceAccount, name: "foregate", namespace: "foregate"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [foregate-tls]
    verbs: [get, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: foregate}
subjects:
  - {kind: ServiceAccount, name: "foregate", namespace: "foregate"}
---
apiVersion: v1
kind: Service
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  selector:
    app.kubernetes.io/name: "foregate"
    app.kubernetes.io/instance: "foregate"
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: admin, port: 8080, targetPort: admin}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: foregate
  namespace: "foregate"
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: "foregate"
      app.kubernetes.io/instance: "foregate"
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: foregate
        app.kubernetes.io/name: foregate
    spec:
      serviceAccountName: "foregate"
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "foregate"
              app.kubernetes.io/instance: "foregate"
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: "foregate"
              app.kubernetes.io/instance: "foregate"
      securityContext:
        # The image gives its user by number. OpenShift assigns another, and refuses a pod that names one.
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: foregate
          image: "foregate:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --name=foregate
            - --listen=:8443
            - --admin-listen=:8080
            - --log-level=info
            - --config=/etc/foregate/config.yaml
            - --shutdown-delay=10s
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # The allocator gives free memory back at once, which lowers the peak during the first lists.
            - name: MIMALLOC_PURGE_DELAY
              value: "0"
          ports:
            - name: webhook
              containerPort: 8443
            - name: admin
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 12
          resources:
            requests:
              cpu: 50m
              memory: 96Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/foregate, readOnly: true}
      volumes:
        - name: config
          configMap:
            name: foregate
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: foregate
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
  annotations:
    # AKS would otherwise edit namespaceSelector, and Helm 4's next upgrade would conflict with that.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: mutate.foregate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: foregate
        namespace: "foregate"
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","foregate"]
    reinvocationPolicy: IfNeeded
    matchConditions:
      # An update only ever gets back a patch that is on record.
      - name: created-or-patched
        expression: >-
          request.operation == 'CREATE' ||
          (has(oldObject.metadata.annotations) && 'foregate.dev/patched' in oldObject.metadata.annotations)
      - name: deployment-may-be-patched
        expression: >-
          request.kind.kind != 'Deployment' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.template.metadata.labels)))
      - name: statefulset-may-be-patched
        expression: >-
          request.kind.kind != 'StatefulSet' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.template.metadata.labels)))
      - name: daemonset-may-be-patched
        expression: >-
          request.kind.kind != 'DaemonSet' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.template.metadata.labels)))
      - name: replicaset-may-be-patched
        expression: >-
          request.kind.kind != 'ReplicaSet' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.template.metadata.labels)))
      - name: replicationcontroller-may-be-patched
        expression: >-
          request.kind.kind != 'ReplicationController' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.template.metadata.labels)))
      - name: job-may-be-patched
        expression: >-
          request.kind.kind != 'Job' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.template.metadata.labels)))
      - name: cronjob-may-be-patched
        expression: >-
          request.kind.kind != 'CronJob' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels) && (size(object.metadata.labels) > 64 || !(has(object.spec) && has(object.spec.jobTemplate) && has(object.spec.jobTemplate.spec) && has(object.spec.jobTemplate.spec.template) && has(object.spec.jobTemplate.spec.template.metadata) && has(object.spec.jobTemplate.spec.template.metadata.labels)) || object.metadata.labels.exists(key, !(key in object.spec.jobTemplate.spec.template.metadata.labels)))
      - name: pod-may-be-patched
        expression: >-
          request.kind.kind != 'Pod' || request.operation != 'CREATE'
          || has(object.spec) && (has(object.spec.runtimeClassName) || has(object.spec.containers) && object.spec.containers != null && (size(object.spec.containers) > 64 || object.spec.containers.exists(c, has(c.resources) && has(c.resources.requests) && (size(c.resources.requests) > 16 || c.resources.requests.exists(name, name.contains('/'))))) || has(object.spec.initContainers) && object.spec.initContainers != null && (size(object.spec.initContainers) > 64 || object.spec.initContainers.exists(c, has(c.resources) && has(c.resources.requests) && (size(c.resources.requests) > 16 || c.resources.requests.exists(name, name.contains('/'))))))
          || has(object.spec) && has(object.spec.runtimeClassName) || has(object.spec) && has(object.spec.nodeSelector) && object.spec.nodeSelector.exists(key, key != 'kubernetes.io/os') || has(object.spec) && has(object.spec.affinity) && has(object.spec.affinity.nodeAffinity) && has(object.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution)
      - name: rollout-may-be-patched
        expression: >-
          request.kind.kind != 'Rollout' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.metadata.labels)
      - name: service-may-be-patched
        expression: >-
          request.kind.kind != 'Service' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && has(object.spec) && has(object.spec.ports) && size(object.spec.ports) == 1 && object.spec.ports.all(p, !has(p.port) || !has(p.targetPort) || p.targetPort == p.port)
          || !has(object.metadata.ownerReferences) && has(object.spec) && has(object.spec.type) && object.spec.type == 'LoadBalancer'
          || has(object.metadata.name) && object.metadata.name == 'foregate-probe'
      - name: ingress-may-be-patched
        expression: >-
          request.kind.kind != 'Ingress' || request.operation != 'CREATE'
          || !has(object.metadata.ownerReferences) && !(has(object.metadata.annotations) && 'alb.ingress.kubernetes.io/target-type' in object.metadata.annotations)
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: ["v1"], scope: Namespaced, resources: [deployments]}
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: ["v1"], scope: Namespaced, resources: [statefulsets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: ["v1"], scope: Namespaced, resources: [daemonsets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: ["v1"], scope: Namespaced, resources: [replicasets]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [replicationcontrollers]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: ["v1"], scope: Namespaced, resources: [jobs]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: ["v1"], scope: Namespaced, resources: [cronjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [pods]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: ["*"], scope: Namespaced, resources: [rollouts]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [services]}
      - {operations: [CREATE, UPDATE], apiGroups: ["networking.k8s.io"], apiVersions: ["v1"], scope: Namespaced, resources: [ingresses]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: foregate
  labels:
    app.kubernetes.io/instance: foregate
    app.kubernetes.io/name: foregate
  annotations:
    # AKS would otherwise edit namespaceSelector, and Helm 4's next upgrade would conflict with that.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: validate.foregate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: foregate
        namespace: "foregate"
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","foregate"]
    # The owner of each of these is judged instead.
    matchConditions:
      - name: not-a-copy-of-a-template
        expression: >-
          !has(object.metadata.ownerReferences) ||
          !(request.kind.kind == 'Pod' && request.kind.group == '' || size(object.metadata.ownerReferences) == 1 &&
          object.metadata.ownerReferences.all(owner,
          request.kind.kind == 'ReplicaSet' && request.kind.group == 'apps' && owner.kind == 'Deployment' && owner.apiVersion == 'apps/v1' ||
          request.kind.kind == 'Job' && request.kind.group == 'batch' && owner.kind == 'CronJob' && owner.apiVersion == 'batch/v1'))
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [pods]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [replicationcontrollers, services]}
      - {operations: [CREATE, UPDATE], apiGroups: ["apps"], apiVersions: ["v1"], scope: Namespaced, resources: [daemonsets, deployments, replicasets, statefulsets]}
      - {operations: [CREATE], apiGroups: ["apps.kruise.io"], apiVersions: ["*"], scope: Namespaced, resources: [broadcastjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: ["apps.kruise.io"], apiVersions: ["*"], scope: Namespaced, resources: [advancedcronjobs, clonesets, daemonsets, statefulsets]}
      - {operations: [CREATE], apiGroups: ["argoproj.io"], apiVersions: ["*"], scope: Namespaced, resources: [workflows]}
      - {operations: [CREATE, UPDATE], apiGroups: ["argoproj.io"], apiVersions: ["*"], scope: Namespaced, resources: [analysistemplates, cronworkflows, rollouts, workflowtemplates]}
      - {operations: [CREATE, UPDATE], apiGroups: ["autoscaling"], apiVersions: ["v2"], scope: Namespaced, resources: [horizontalpodautoscalers]}
      - {operations: [CREATE, UPDATE], apiGroups: ["autoscaling.k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [verticalpodautoscalers]}
      - {operations: [CREATE, UPDATE], apiGroups: ["batch"], apiVersions: ["v1"], scope: Namespaced, resources: [cronjobs, jobs]}
      - {operations: [CREATE, UPDATE], apiGroups: ["cert-manager.io"], apiVersions: ["*"], scope: Namespaced, resources: [certificates]}
      - {operations: [CREATE, UPDATE], apiGroups: ["eks.amazonaws.com"], apiVersions: ["*"], scope: Cluster, resources: [nodeclasses]}
      - {operations: [CREATE, UPDATE], apiGroups: ["elbv2.k8s.aws"], apiVersions: ["*"], scope: Namespaced, resources: [targetgroupbindings]}
      - {operations: [CREATE, UPDATE], apiGroups: ["external-secrets.io"], apiVersions: ["*"], scope: Namespaced, resources: [pushsecrets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["gateway.networking.k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [backendtlspolicies, gateways, grpcroutes, httproutes, listenersets, tcproutes, tlsroutes, udproutes]}
      - {operations: [CREATE], apiGroups: ["jobset.x-k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [jobsets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["kafka.strimzi.io"], apiVersions: ["*"], scope: Namespaced, resources: [kafkaconnects, kafkanodepools]}
      - {operations: [CREATE, UPDATE], apiGroups: ["karpenter.k8s.aws"], apiVersions: ["*"], scope: Cluster, resources: [ec2nodeclasses]}
      - {operations: [CREATE, UPDATE], apiGroups: ["karpenter.sh"], apiVersions: ["*"], scope: Cluster, resources: [nodepools]}
      - {operations: [CREATE, UPDATE], apiGroups: ["keda.sh"], apiVersions: ["*"], scope: Cluster, resources: [clustertriggerauthentications]}
      - {operations: [CREATE, UPDATE], apiGroups: ["keda.sh"], apiVersions: ["*"], scope: Namespaced, resources: [scaledjobs, scaledobjects, triggerauthentications]}
      - {operations: [CREATE], apiGroups: ["kubeflow.org"], apiVersions: ["*"], scope: Namespaced, resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: ["leaderworkerset.x-k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [leaderworkersets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["monitoring.coreos.com"], apiVersions: ["*"], scope: Namespaced, resources: [alertmanagers, prometheusagents, prometheuses, thanosrulers]}
      - {operations: [CREATE, UPDATE], apiGroups: ["networking.istio.io"], apiVersions: ["*"], scope: Namespaced, resources: [destinationrules, gateways, virtualservices]}
      - {operations: [CREATE, UPDATE], apiGroups: ["networking.k8s.io"], apiVersions: ["v1"], scope: Namespaced, resources: [ingresses]}
      - {operations: [CREATE, UPDATE], apiGroups: ["policy"], apiVersions: ["v1"], scope: Namespaced, resources: [poddisruptionbudgets]}
      - {operations: [CREATE, UPDATE], apiGroups: ["postgresql.cnpg.io"], apiVersions: ["*"], scope: Namespaced, resources: [clusters, poolers, scheduledbackups]}
      - {operations: [CREATE], apiGroups: ["ray.io"], apiVersions: ["*"], scope: Namespaced, resources: [rayjobs]}
      - {operations: [CREATE, UPDATE], apiGroups: ["ray.io"], apiVersions: ["*"], scope: Namespaced, resources: [rayclusters, rayservices]}
      - {operations: [CREATE, UPDATE], apiGroups: ["route.openshift.io"], apiVersions: ["*"], scope: Namespaced, resources: [routes]}
      - {operations: [CREATE, UPDATE], apiGroups: ["serving.knative.dev"], apiVersions: ["*"], scope: Namespaced, resources: [services]}
      - {operations: [CREATE], apiGroups: ["snapshot.storage.k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [volumesnapshots]}
      - {operations: [CREATE], apiGroups: ["sparkoperator.k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [sparkapplications]}
      - {operations: [CREATE, UPDATE], apiGroups: ["traefik.containo.us"], apiVersions: ["*"], scope: Namespaced, resources: [ingressroutes]}
      - {operations: [CREATE, UPDATE], apiGroups: ["traefik.io"], apiVersions: ["*"], scope: Namespaced, resources: [ingressroutes, ingressroutetcps, ingressrouteudps, middlewares, traefikservices]}
      - {operations: [CREATE], apiGroups: ["trainer.kubeflow.org"], apiVersions: ["*"], scope: Namespaced, resources: [trainjobs]}
  - name: impact.foregate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    # These keep busy objects away: statuses, leader locks and Helm's records of releases.
    matchConditions:
      - name: not-a-cleaner
        expression: >-
          !(request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:namespace-controller', 'system:kube-controller-manager'])
      - name: deleted-without-an-owner
        expression: request.operation != 'DELETE' || !has(oldObject.metadata.ownerReferences)
      - name: scaled-to-zero
        expression: >-
          request.kind.kind != 'Scale' || (!has(object.spec.replicas) || object.spec.replicas == 0) &&
          has(oldObject.spec.replicas) && oldObject.spec.replicas > 0
      - name: not-a-lock-or-a-record
        expression: >-
          !(request.kind.kind in ['ConfigMap', 'Secret']) ||
          !(has(oldObject.metadata.annotations) && 'control-plane.alpha.kubernetes.io/leader' in oldObject.metadata.annotations) &&
          !(has(oldObject.metadata.labels) && 'owner' in oldObject.metadata.labels && oldObject.metadata.labels.owner == 'helm')
      - name: loses-a-key
        expression: >-
          request.operation != 'UPDATE' || !(request.kind.kind in ['ConfigMap', 'Secret']) ||
          has(oldObject.data) && oldObject.data.exists(key, !has(object.data) || !(key in object.data)) ||
          has(oldObject.binaryData) && oldObject.binaryData.exists(key, !has(object.binaryData) || !(key in object.binaryData))
    clientConfig:
      service:
        name: foregate
        namespace: "foregate"
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","kube-public","kube-node-lease","foregate"]
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], scope: Namespaced, resources: [replicationcontrollers/scale]}
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], scope: Namespaced, resources: [deployments/scale, replicasets/scale, statefulsets/scale]}
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: ["*"], scope: Namespaced, resources: [rollouts/scale]}
      - {operations: [CREATE, UPDATE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [limitranges, resourcequotas]}
      - {operations: [DELETE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [persistentvolumeclaims, replicationcontrollers, serviceaccounts, services]}
      - {operations: [UPDATE], apiGroups: [""], apiVersions: ["v1"], scope: Cluster, resources: [namespaces]}
      - {operations: [UPDATE, DELETE], apiGroups: [""], apiVersions: ["v1"], scope: Namespaced, resources: [configmaps]}
      - {operations: [DELETE], apiGroups: ["apps"], apiVersions: ["v1"], scope: Namespaced, resources: [daemonsets, deployments, replicasets, statefulsets]}
      - {operations: [DELETE], apiGroups: ["argoproj.io"], apiVersions: ["*"], scope: Namespaced, resources: [rollouts]}
      - {operations: [DELETE], apiGroups: ["gateway.networking.k8s.io"], apiVersions: ["*"], scope: Cluster, resources: [gatewayclasses]}
      - {operations: [DELETE], apiGroups: ["gateway.networking.k8s.io"], apiVersions: ["*"], scope: Namespaced, resources: [gateways, grpcroutes, httproutes, referencegrants, tcproutes, tlsroutes, udproutes]}
      - {operations: [DELETE], apiGroups: ["karpenter.sh"], apiVersions: ["*"], scope: Cluster, resources: [nodepools]}
      - {operations: [DELETE], apiGroups: ["networking.istio.io"], apiVersions: ["*"], scope: Namespaced, resources: [destinationrules, gateways, virtualservices]}
      - {operations: [CREATE, UPDATE], apiGroups: ["networking.k8s.io"], apiVersions: ["v1"], scope: Namespaced, resources: [networkpolicies]}
      - {operations: [DELETE], apiGroups: ["networking.k8s.io"], apiVersions: ["v1"], scope: Cluster, resources: [ingressclasses]}
      - {operations: [DELETE], apiGroups: ["networking.k8s.io"], apiVersions: ["v1"], scope: Namespaced, resources: [ingresses]}
      - {operations: [DELETE], apiGroups: ["node.k8s.io"], apiVersions: ["v1"], scope: Cluster, resources: [runtimeclasses]}
      - {operations: [DELETE], apiGroups: ["route.openshift.io"], apiVersions: ["*"], scope: Namespaced, resources: [routes]}
      - {operations: [DELETE], apiGroups: ["scheduling.k8s.io"], apiVersions: ["v1"], scope: Cluster, resources: [priorityclasses]}
      - {operations: [DELETE], apiGroups: ["storage.k8s.io"], apiVersions: ["v1"], scope: Cluster, resources: [storageclasses]}
      - {operations: [DELETE], apiGroups: ["traefik.io"], apiVersions: ["*"], scope: Namespaced, resources: [ingressroutes, ingressroutetcps, ingressrouteudps, middlewares]}
