{{- if (.Values.prometheusRule).enabled }}
{{- $interval := 0 }}
{{- range $unit, $seconds := dict "h" 3600 "m" 60 "s" 1 }}
{{- $count := regexFind (printf "[0-9]+%s" $unit) ($.Values.audit.interval | default "") | trimSuffix $unit | atoi }}
{{- $interval = add $interval (mul $count $seconds) }}
{{- end }}
{{- $patience := add 600 (mul 2 ($interval | default 3600)) }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "foregate.name" . }}
  {{- include "foregate.placedWith" (list . .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    - name: foregate
      rules:
        - alert: ForegateDown
          expr: absent(foregate_cache_age_seconds)
          for: 5m
          labels: {severity: warning}
          annotations: {summary: No Foregate replica is being scraped.}
        - alert: ForegateUnreachable
          expr: sum(rate(apiserver_admission_webhook_fail_open_count{name=~".*foregate.dev"}[5m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations: {summary: The API server cannot call Foregate. Check security groups and the caBundle.}
        - alert: ForegateInTrouble
          expr: sum by (reason) (rate(foregate_trouble_total[5m])) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "Foregate lets objects through unchecked: {{ `{{ $labels.reason }}` }}."}
        - alert: ForegateEnforcementWeakened
          expr: max by (mutator) (foregate_unknown_mutator) > 0 or sum by (mutator) (increase(foregate_weakened_total[1h])) > 0
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "Faults only warn, since nothing says what {{ `{{ $labels.mutator }}` }} changes. Set dryRunPods.enabled, or list it under config.mutators."}
        - alert: ForegateSlow
          expr: histogram_quantile(0.99, sum by (le) (rate(foregate_validate_duration_seconds_bucket[5m]))) > 1
          for: 15m
          labels: {severity: warning}
          annotations: {summary: One review in a hundred takes over a second.}
        - alert: ForegateCacheStale
          expr: foregate_cache_age_seconds > 300
          labels: {severity: warning}
          annotations: {summary: "A watch is broken, so findings that rest on its kind only warn. The log names the kind."}
        - alert: ForegateKindUnknown
          # Secrets are not read unless the chart is told to allow it.
          expr: foregate_kind_known{kind!="Secret"} == 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "Foregate cannot read the kind {{ `{{ $labels.kind }}` }}, so the rules that need it are skipped."}
        - alert: ForegateObjectsSetAside
          expr: foregate_objects_set_aside > 0
          for: 1h
          labels: {severity: info}
          annotations: {summary: "A {{ `{{ $labels.kind }}` }} has an unexpected shape, so findings that rest on it only warn. The log names it."}
        - alert: ForegateCertificateExpiring
          expr: foregate_certificate_expiry_timestamp_seconds - time() < 14 * 86400
          for: 1h
          labels: {severity: warning}
          annotations: {summary: The webhook's certificate expires within two weeks.}
        - alert: ForegateAwsFactsStale
          expr: time() - foregate_aws_refresh_timestamp_seconds > 600
          labels: {severity: warning}
          annotations: {summary: "AWS has not been read for ten minutes, so findings that rest on it only warn."}
        - alert: ForegateReloadRefused
          expr: foregate_reload_successful == 0
          for: 5m
          labels: {severity: warning}
          annotations: {summary: "The new {{ `{{ $labels.file }}` }} was refused, and a replica that restarts will not come up."}
        - alert: ForegateSwitchedOff
          expr: max without (instance, pod) (foregate_webhook_registered) == 0
          for: 30m
          labels: {severity: warning}
          annotations: {summary: "The {{ `{{ $labels.webhook }}` }} webhook is not registered. A helm upgrade with webhook.enabled restores it."}
        - alert: ForegateCertificateUntrusted
          expr: foregate_webhook_trusted == 0 and foregate_webhook_registered == 1
          for: 10m
          labels: {severity: warning}
          annotations: {summary: "The caBundle of the {{ `{{ $labels.webhook }}` }} webhook does not vouch for this replica's certificate."}
        - alert: ForegateNotCalled
          # A new replica reports 0, so most of the time is counted by `for`, which outlasts restarts.
          # Controllers' pods are not sent, so a long weekend may pass without a review.
          expr: >-
            time() - max without (instance, pod) (foregate_webhook_last_call_timestamp_seconds{webhook="validate"}) > 3600
            and max without (instance, pod) (foregate_webhook_registered) == 1
          for: 95h
          labels: {severity: info}
          annotations: {summary: No replica has been sent a review for four days. Check security groups and the webhook's selectors.}
        - alert: ForegateAuditStopped
          # Replicas take turns, so the newest counts. The limit is twice the interval, and ten minutes.
          expr: >-
            time() - max without (instance, pod) (foregate_audit_timestamp_seconds) > {{ $patience }}
            {{- if $interval }}
            or absent_over_time(foregate_audit_timestamp_seconds[{{ $patience }}s])
            {{- end }}
          for: 15m
          labels: {severity: warning}
          annotations: {summary: "The periodic audit has stopped, so its Events and reports are out of date. The log says why."}
        - alert: ForegateNamespaceHasErrors
          # Only the newest audit counts. The label `namespace` lets Alertmanager route the alert to the team.
          expr: >-
            max without (instance, pod, severity) (
            foregate_audit_namespace_findings{severity="error"}
            and ignoring (object_namespace, severity) topk without (instance, pod) (1, foregate_audit_timestamp_seconds)
            ) > 0
          for: 30m
          labels: {severity: info, namespace: "{{ `{{ $labels.object_namespace }}` }}"}
          annotations: {summary: "The audit found errors in the namespace {{ `{{ $labels.object_namespace }}` }}. foregate audit shows them, with their cures."}
{{- end }}
