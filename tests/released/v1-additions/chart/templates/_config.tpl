{{/* The configuration file. It fails on a name that the server would refuse; the schema checks the shapes. */}}
{{- define "foregate.config" -}}
{{- $config := .Values.config | default dict | deepCopy }}
{{- $names := .Files.Get "names.yaml" | fromYaml }}
{{- $rules := dict "config.rules" (keys ($config.rules | default dict)) "config.noOverride" $config.noOverride }}
{{- range $at, $scope := $config.scopes }}
{{- $_ := set $rules (printf "config.scopes[%d].rules" $at) (keys ($scope.rules | default dict)) }}
{{- end }}
{{- range $place, $written := $rules }}
{{- range $written }}
{{- if not (has . $names.rules) }}
{{- $family := splitList "/" . | first }}
{{- $near := list }}
{{- range $names.rules }}
{{- if ternary (hasPrefix (printf "%s/" $family) .) (not (contains "/" .)) (has $family $names.rules) }}
{{- $near = append $near . }}
{{- end }}
{{- end }}
{{- fail (printf "%s: unknown rule or family `%s`; there are %s" $place . (join ", " $near)) }}
{{- end }}
{{- end }}
{{- end }}
{{- range $patch, $_ := $config.patches }}
{{- if not (has $patch $names.patches) }}
{{- fail (printf "config.patches: unknown patch `%s`; there are %s" $patch (join ", " $names.patches)) }}
{{- end }}
{{- end }}
{{- range $config.tolerableTaints }}
{{- if regexMatch `^$|[*=:]|^node\.kubernetes\.io/|^node-role\.kubernetes\.io/(control-plane|master)$` . }}
{{- fail (printf "config.tolerableTaints: `%s` cannot be listed; give the exact key of a taint that Kubernetes does not set itself" .) }}
{{- end }}
{{- end }}
{{- set $config "mode" (include "foregate.mode" .) | toYaml }}
{{- end }}
