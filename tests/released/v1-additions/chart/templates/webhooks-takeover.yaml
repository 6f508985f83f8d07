{{- /*
Server-side apply refuses to change a caBundle that Foregate or cert-manager injected. A hook of the same name makes Helm
delete such a configuration, and the upgrade then makes it anew. Without a cluster, `lookup` finds nothing.
*/}}
{{- if and .Release.IsUpgrade .Values.webhook.enabled (eq .Values.tls.source "secret") }}
{{- $name := include "foregate.name" . }}
{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- $live := lookup "admissionregistration.k8s.io/v1" $kind "" $name }}
{{- $isInjected := false }}
{{- range ($live.metadata).managedFields }}
{{- /* Whoever applies the chart, under whatever name, owns sideEffects too. */}}
{{- $fields := toJson .fieldsV1 }}
{{- $isInjected = or $isInjected (and (contains "f:caBundle" $fields) (not (contains "f:sideEffects" $fields))) }}
{{- end }}
{{- $differs := false }}
{{- range $live.webhooks }}
{{- $differs = or $differs (ne (.clientConfig.caBundle | default "") (b64enc $.Values.tls.caBundle)) }}
{{- end }}
{{- if and $isInjected $differs }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  labels:
    {{- include "foregate.labels" $ | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
{{- end }}
{{- end }}
