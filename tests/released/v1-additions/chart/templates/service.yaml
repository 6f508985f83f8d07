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
