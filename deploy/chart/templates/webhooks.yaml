{{- if .Values.webhook.enabled }}
{{- $name := include "foregate.name" . }}
{{- range $path, $kind := dict "mutate" "MutatingWebhookConfiguration" "validate" "ValidatingWebhookConfiguration" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  labels:
    {{- include "foregate.labels" $ | nindent 4 }}
  {{- if eq $.Values.tls.source "certManager" }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ $path }}.foregate.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ $.Values.webhook.failurePolicy }}
    timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
    {{- if eq $path "mutate" }}
    reinvocationPolicy: IfNeeded
    # An update only ever gets back a patch that is on record.
    matchConditions:
      - name: created-or-patched
        expression: >-
          request.operation == 'CREATE' ||
          (has(oldObject.metadata.annotations) && 'foregate.dev/patched' in oldObject.metadata.annotations)
    {{- end }}
    clientConfig:
      {{- if eq $.Values.tls.source "secret" }}
      caBundle: {{ $.Values.tls.caBundle | b64enc }}
      {{- end }}
      service:
        name: {{ $name }}
        namespace: {{ $.Release.Namespace | quote }}
        path: /{{ $path }}
        port: 443
    {{- with $.Values.webhook.objectSelector }}
    objectSelector:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    namespaceSelector:
      {{- with ($.Values.webhook.namespaceSelector).matchLabels }}
      matchLabels:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ append $.Values.webhook.excludedNamespaces $.Release.Namespace | uniq | toJson }}
        {{- with ($.Values.webhook.namespaceSelector).matchExpressions }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    rules:
      - {operations: [CREATE{{ if eq $path "mutate" }}, UPDATE{{ end }}], apiGroups: [""], apiVersions: [v1], scope: Namespaced, resources: [pods]}
      - {operations: [CREATE, UPDATE], apiGroups: [autoscaling], apiVersions: [v2], scope: Namespaced, resources: [horizontalpodautoscalers]}
      {{- range $group, $resources := dict "" "replicationcontrollers, services" "apps" "daemonsets, deployments, replicasets, statefulsets" "batch" "cronjobs, jobs" "networking.k8s.io" "ingresses" "policy" "poddisruptionbudgets" }}
      - {operations: [CREATE, UPDATE], apiGroups: [{{ quote $group }}], apiVersions: [v1], scope: Namespaced, resources: [{{ $resources }}]}
      {{- end }}
      {{- range $group, $resources := dict "autoscaling.k8s.io" "verticalpodautoscalers" "keda.sh" "scaledobjects" "elbv2.k8s.aws" "targetgroupbindings" "gateway.networking.k8s.io" "backendtlspolicies, gateways, grpcroutes, httproutes, listenersets, tcproutes, tlsroutes, udproutes" }}
      - {operations: [CREATE, UPDATE], apiGroups: [{{ quote $group }}], apiVersions: ["*"], scope: Namespaced, resources: [{{ $resources }}]}
      {{- end }}
{{- end }}
{{- end }}
