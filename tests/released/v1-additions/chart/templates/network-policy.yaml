{{- if (.Values.networkPolicy).enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "foregate.name" . }}
  {{- include "foregate.placed" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "foregate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port := list "webhook" "admin" }}
    - ports: [{protocol: TCP, port: {{ get $.Values.ports $port -}} }]
      {{- with get $.Values.networkPolicy (printf "%sFrom" $port) }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
