{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "foregate.name" . }}
  {{- include "foregate.placedWith" (list . .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "foregate.selector" . | nindent 6 }}
  endpoints:
    - port: admin
{{- end }}
