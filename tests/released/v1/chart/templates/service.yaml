apiVersion: v1
kind: Service
metadata:
  name: {{ include "foregate.name" . }}
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  selector:
    {{- include "foregate.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: admin, port: 8080, targetPort: admin}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "foregate.name" . }}
  {{- include "foregate.placed" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "foregate.selector" . | nindent 6 }}
  endpoints:
    - port: admin
{{- end }}
