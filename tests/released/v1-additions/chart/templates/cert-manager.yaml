{{- if eq .Values.tls.source "certManager" }}
{{- $name := include "foregate.name" . }}
{{- if not .Values.tls.issuerRef }}
# A long-lived CA stands between, so that renewing the server's certificate leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-bootstrap
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  isCA: true
  commonName: Foregate CA
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef:
    name: {{ $name }}-bootstrap
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-ca
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  secretName: {{ include "foregate.mountedSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  usages: [digital signature, server auth]
  privateKey: {algorithm: ECDSA}
  issuerRef:
    {{- .Values.tls.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toYaml | nindent 4 }}
{{- end }}
