{{/*
`helm upgrade --reuse-values` takes no defaults from this chart, so any value that an earlier chart lacked may be absent.
*/}}

{{- define "foregate.name" -}}
{{- $app := .Values.nameOverride | default "foregate" }}
{{- $usual := ternary .Release.Name (printf "%s-%s" .Release.Name $app) (contains $app .Release.Name) }}
{{- .Values.fullnameOverride | default $usual | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "foregate.selector" -}}
app.kubernetes.io/name: {{ .Values.nameOverride | default "foregate" | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The labels of every object. `commonLabels` cannot replace one that a selector needs. */}}
{{- define "foregate.labels" -}}
{{- mergeOverwrite (dict) (.Values.commonLabels | default dict) (include "foregate.selector" . | fromYaml) | toYaml }}
{{- end }}

{{/* The namespace and labels of a namespaced object. */}}
{{- define "foregate.placed" -}}
{{- include "foregate.placedWith" (list . dict) }}
{{- end }}

{{/* The same with further labels. Takes the root and the labels. */}}
{{- define "foregate.placedWith" -}}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- mergeOverwrite (include "foregate.labels" (first .) | fromYaml) (last . | default dict) | toYaml | nindent 2 }}
{{- end }}

{{- define "foregate.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "foregate.name" .) | quote }}
{{- end }}

{{- define "foregate.image" -}}
{{- with .Values.image }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ with .digest }}@{{ . }}{{ end }}{{ end }}
{{- end }}

{{- define "foregate.mode" -}}
{{- ternary "warn" "enforce" (has "warn" (list .Values.mode (.Values.config).mode)) }}
{{- end }}

{{/* The Secret that is mounted, unless the certificate is self-managed. */}}
{{- define "foregate.mountedSecret" -}}
{{- if eq .Values.tls.source "secret" }}{{ .Values.tls.secretName }}{{ end }}
{{- if eq .Values.tls.source "certManager" }}{{ include "foregate.name" . }}-issued{{ end }}
{{- end }}

{{/* Not empty if Foregate is to register a path that holds a secret. */}}
{{- define "foregate.secretPath" -}}
{{- if and (eq .Values.tls.source "self") (dig "secretPath" true .Values.tls) }}true{{ end }}
{{- end }}

{{/* Where a webhook is called, and for which namespaces and objects. */}}
{{- define "foregate.webhookTarget" -}}
{{- $root := .root -}}
clientConfig:
  {{- if eq $root.Values.tls.source "secret" }}
  caBundle: {{ $root.Values.tls.caBundle | b64enc }}
  {{- end }}
  service:
    name: {{ include "foregate.name" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
    {{- if .isPlain }}
    path: /{{ .path }}
    {{- end }}
    port: 443
{{- with $root.Values.webhook.objectSelector }}
objectSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
namespaceSelector:
  {{- with ($root.Values.webhook.namespaceSelector).matchLabels }}
  matchLabels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ append $root.Values.webhook.excludedNamespaces $root.Release.Namespace | uniq | toJson }}
    {{- with ($root.Values.webhook.namespaceSelector).matchExpressions }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
