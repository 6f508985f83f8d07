{{/*
The rules and match conditions of the mutating webhook. They leave out what cannot get a patch with these values.
webhook-rules.yaml has the condition of each patch.
*/}}
{{- define "foregate.mutatingCalls" -}}
{{- $isEnforced := true }}
{{- $off := list }}
{{- if dig "followsValues" true .Values.webhook }}
{{- $config := .Values.config | default dict }}
{{- $isEnforced = eq (include "foregate.mode" .) "enforce" }}
{{- range $config.scopes }}
{{- $isEnforced = or $isEnforced (eq (.mode | default "") "enforce") }}
{{- end }}
{{- range $patch, $isOn := $config.patches }}
{{- if eq (toString $isOn) "false" }}
{{- $off = append $off $patch }}
{{- end }}
{{- end }}
{{- if not $config.tolerableTaints }}
{{- $off = append $off "pinned-toleration" }}
{{- end }}
{{- /* Fargate profiles come only from AWS or from an eksctl file. */}}
{{- if not (or .Values.eks.cluster .Values.eks.eksctl (contains "--eks" (join " " .Values.extraArgs))) }}
{{- $off = append $off "fargate-label" }}
{{- end }}
{{- end }}
{{- $rules := list -}}
matchConditions:
  # An update only ever gets back a patch that is on record.
  - name: created-or-patched
    expression: >-
      request.operation == 'CREATE' ||
      (has(oldObject.metadata.annotations) && 'foregate.dev/patched' in oldObject.metadata.annotations)
{{- range (.Files.Get "webhook-rules.yaml" | fromYaml).mutate }}
{{- $conditions := list }}
{{- range $patch, $condition := .patches }}
{{- if and $isEnforced (not (has $patch $off)) }}
{{- $conditions = append $conditions $condition }}
{{- end }}
{{- end }}
{{- with .probe }}
{{- $conditions = append $conditions . }}
{{- end }}
{{- /* A Pod gets back the tolerations that an update drops, even if their patch has since been switched off. */}}
{{- if or $conditions (and $isEnforced (eq .kind "Pod")) }}
{{- $rules = append $rules .rule }}
  - name: {{ lower .kind }}-may-be-patched
    expression: >-
      request.kind.kind != '{{ .kind }}' || request.operation != 'CREATE'
      {{- range $conditions }}
      || {{ . }}
      {{- end }}
{{- end }}
{{- end }}
rules:
{{- range $rules }}
  - {{ . }}
{{- end }}
{{- end }}
