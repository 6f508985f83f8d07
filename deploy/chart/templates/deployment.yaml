{{- $name := include "foregate.name" . }}
{{- $secret := include "foregate.mountedSecret" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "foregate.selector" . | nindent 6 }}
  strategy:
    {{- if .Values.hostNetwork }}
    # A further pod might find no node with its ports free.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    {{- else }}
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- end }}
  template:
    metadata:
      labels:
        {{- $labels := mergeOverwrite (include "foregate.labels" . | fromYaml) (.Values.podLabels | default dict) }}
        {{- mergeOverwrite $labels (include "foregate.selector" . | fromYaml) | toYaml | nindent 8 }}
      {{- $annotations := deepCopy .Values.podAnnotations }}
      {{- with .Values.eks.eksctl }}
      {{- /* Unlike the configuration, it is read only at the start. */}}
      {{- $_ := set $annotations "checksum/eksctl" (sha256sum .) }}
      {{- end }}
      {{- if .Values.rbac.readSecrets }}
      {{- /* A restart starts or ends the watch at once. */}}
      {{- $_ := set $annotations "rbac/read-secrets" "true" }}
      {{- end }}
      {{- with $annotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "foregate.serviceAccount" . }}
      enableServiceLinks: false
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- range $key, $value := dict "affinity" .Values.affinity "imagePullSecrets" .Values.image.pullSecrets "nodeSelector" .Values.nodeSelector "tolerations" .Values.tolerations }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "foregate.selector" $ | nindent 14 }}
        {{- end }}
      securityContext:
        # The image gives its user by number. OpenShift assigns another, and refuses a pod that names one.
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: foregate
          image: {{ include "foregate.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --name={{ $name }}
            - --listen=:{{ .Values.ports.webhook }}
            - --admin-listen=:{{ .Values.ports.admin }}
            - --log-level={{ .Values.logLevel }}
            - --config=/etc/foregate/config.yaml
            - --shutdown-delay=10s
            {{- if $secret }}
            - --tls-cert=/etc/foregate-tls/tls.crt
            - --tls-key=/etc/foregate-tls/tls.key
            {{- end }}
            {{- if .Values.tls.clientCA }}
            - --client-ca=/etc/foregate/client-ca.crt
            {{- end }}
            {{- range .Values.tls.clientNames }}
            - {{ printf "--client-name=%s" . | quote }}
            {{- end }}
            {{- if (.Values.dryRunPods).enabled }}
            - --dry-run-pods
            {{- end }}
            {{- with .Values.audit.interval }}
            - --audit-interval={{ . }}
            {{- end }}
            {{- if (.Values.images).enabled }}
            {{- if not (.Values.config).registries }}
            {{- fail "images.enabled: list the registries that may be contacted under config.registries" }}
            {{- end }}
            - --images
            {{- if .Values.images.readPullSecrets }}
            - --pull-secrets
            {{- end }}
            {{- end }}
            {{- with .Values.eks.cluster }}
            - {{ printf "--eks-cluster=%s" . | quote }}
            {{- end }}
            {{- if .Values.eks.eksctl }}
            - --eksctl=/etc/foregate/eksctl.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # The allocator gives free memory back at once, which lowers the peak during the first lists.
            - name: MIMALLOC_PURGE_DELAY
              value: "0"
            {{- with .Values.eks.region }}
            - name: AWS_REGION
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.ports.webhook }}
            - name: admin
              containerPort: {{ .Values.ports.admin }}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 12
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/foregate, readOnly: true}
            {{- if $secret }}
            - {name: tls, mountPath: /etc/foregate-tls, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
        {{- with $secret }}
        - name: tls
          secret:
            secretName: {{ quote . }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  # Neither a single replica nor a broken one may hold up a drain.
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "foregate.selector" . | nindent 6 }}
