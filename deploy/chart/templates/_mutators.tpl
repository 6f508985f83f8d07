{{/*
The names of the cluster's webhooks that see pods, and of which neither Foregate nor the configuration says what they
change. Without a cluster, as in `helm template`, there are none.
*/}}
{{- define "foregate.unknownMutators" -}}
{{- $config := .Values.config | default dict }}
{{- $patterns := concat (.Files.Get "mutators.yaml" | fromYamlArray) (keys ($config.mutators | default dict)) ($config.harmlessWebhooks | default list) }}
{{- $expressions := list }}
{{- range $patterns }}
{{- $expressions = append $expressions (regexQuoteMeta . | replace "\\*" ".*" | replace "\\?" ".") }}
{{- end }}
{{- $known := printf "^(%s)$" (join "|" $expressions) }}
{{- $unknown := list }}
{{- range $configuration := (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" "").items }}
{{- range $hook := $configuration.webhooks }}
{{- range $hook.rules }}
{{- $hasGroup := or (has "" .apiGroups) (has "*" .apiGroups) }}
{{- $hasPods := or (has "pods" .resources) (has "*" .resources) (has "*/*" .resources) }}
{{- $hasCreate := or (has "CREATE" .operations) (has "*" .operations) }}
{{- if and $hasGroup $hasPods $hasCreate (not (regexMatch $known $hook.name)) (not (regexMatch $known $configuration.metadata.name)) }}
{{- $unknown = append $unknown $hook.name }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
{{- $unknown | uniq | sortAlpha | join ", " }}
{{- end }}
