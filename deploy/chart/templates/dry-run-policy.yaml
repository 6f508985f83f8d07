{{- if (.Values.dryRunPods).enabled }}
{{- $name := printf "%s-dry-runs-only" (include "foregate.name" .) }}
# RBAC cannot grant only dry runs, so this takes the rest of the right to create pods away again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "foregate.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: ["*"], apiGroups: [""], apiVersions: ["*"], resources: [pods, pods/*]}
  matchConditions:
    - name: is-foregate
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "foregate.serviceAccount" . | trimAll "\"" }}'
  validations:
    - expression: has(request.dryRun) && request.dryRun
      message: Foregate's ServiceAccount may only make dry runs of pods
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "foregate.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
