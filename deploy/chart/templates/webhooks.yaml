{{- if .Values.webhook.enabled }}
{{- $name := include "foregate.name" . }}
{{- $rules := .Files.Get "webhook-rules.yaml" | fromYaml }}
{{- range $path, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
{{- /*
Foregate writes the secret path, so the chart gives none. But a plain one that is in use stays, since pods of an
earlier release answer no other. Without a cluster, `lookup` finds nothing.
*/}}
{{- $isPlain := not (include "foregate.secretPath" $) }}
{{- if $.Release.IsUpgrade }}
{{- range (lookup "admissionregistration.k8s.io/v1" $kind "" $name).webhooks }}
{{- $isPlain = or $isPlain (eq ((.clientConfig.service).path | default "") (printf "/%s" $path)) }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  labels:
    {{- include "foregate.labels" $ | nindent 4 }}
  annotations:
    # AKS would otherwise edit namespaceSelector, and Helm 4's next upgrade would conflict with that.
    admissions.enforcer/disabled: "true"
  {{- if eq $.Values.tls.source "certManager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ $path }}.foregate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    {{- include "foregate.webhookTarget" (dict "root" $ "path" $path "isPlain" $isPlain) | nindent 4 }}
    {{- if eq $path "mutate" }}
    reinvocationPolicy: IfNeeded
    {{- include "foregate.mutatingCalls" $ | nindent 4 }}
    {{- else }}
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
      {{- range $rules.validate }}
      - {{ . }}
      {{- end }}
      {{- range (include "foregate.kinds" $ | fromYaml).kinds }}
      {{- if .isJudged }}
      - {operations: [CREATE{{ if not .oneRun }}, UPDATE{{ end }}], apiGroups: [{{ quote .group }}], apiVersions: ["*"], scope: {{ .scope }}, resources: [{{ quote .resource }}]}
      {{- end }}
      {{- end }}
    {{- end }}
  {{- $impact := $.Values.webhook.impact | default dict }}
  {{- if and (eq $path "validate") (dig "enabled" true $impact) }}
  - name: impact.foregate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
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
    {{- include "foregate.webhookTarget" (dict "root" $ "path" $path "isPlain" $isPlain) | nindent 4 }}
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], scope: Namespaced, resources: [replicationcontrollers/scale]}
      - {operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], scope: Namespaced, resources: [deployments/scale, replicasets/scale, statefulsets/scale]}
      - {operations: [UPDATE], apiGroups: [argoproj.io], apiVersions: ["*"], scope: Namespaced, resources: [rollouts/scale]}
      {{- range concat $rules.impact (ternary $rules.impactOfSecrets list (not (empty $impact.secrets))) }}
      - {{ . }}
      {{- end }}
  {{- end }}
{{- end }}
{{- end }}
