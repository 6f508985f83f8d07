{{- define "foregate.name" -}}
{{- ternary .Release.Name (printf "%s-foregate" .Release.Name) (contains "foregate" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "foregate.selector" -}}
app.kubernetes.io/name: foregate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The namespace and labels of a namespaced object. */}}
{{- define "foregate.placed" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "foregate.selector" . | nindent 2 }}
{{- end }}

{{/* The Secret that is mounted, unless the certificate is self-managed. */}}
{{- define "foregate.mountedSecret" -}}
{{- if eq .Values.tls.source "secret" }}{{ .Values.tls.secretName }}{{ end }}
{{- if eq .Values.tls.source "certManager" }}{{ include "foregate.name" . }}-issued{{ end }}
{{- end }}
