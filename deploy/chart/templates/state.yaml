{{- $name := include "foregate.name" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  {{- include "foregate.placed" . | nindent 2 }}
data:
  config.yaml: |
    {{- include "foregate.config" . | nindent 4 }}
  {{- with .Values.eks.eksctl }}
  eksctl.yaml: {{ quote . }}
  {{- end }}
  {{- with .Values.tls.clientCA }}
  client-ca.crt: {{ quote . }}
  {{- end }}
{{- if eq .Values.tls.source "self" }}
---
# Foregate fills it. It is listed so that an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-tls
  {{- include "foregate.placed" . | nindent 2 }}
  {{- if include "foregate.secretPath" . }}
  annotations:
    foregate.dev/secret-path: "true"
  {{- end }}
{{- end }}
{{- if .Values.audit.interval }}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ $name }}-audit
  {{- include "foregate.placed" . | nindent 2 }}
{{- end }}
