{{- if (.Values.grafanaDashboard).enabled }}
{{- $labels := mergeOverwrite (dict "grafana_dashboard" "1") (.Values.grafanaDashboard.labels | default dict) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "foregate.name" . }}-dashboard
  {{- include "foregate.placedWith" (list . $labels) | nindent 2 }}
data:
  foregate.json: |
    {{- .Files.Get "dashboard.json" | trim | nindent 4 }}
{{- end }}
