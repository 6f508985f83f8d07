#!/usr/bin/env bash
# Writes the manifests that are generated from the chart. An argument names another root to write under.
set -euo pipefail
chart="$(dirname "$0")/chart"
root="${1:-$(dirname "$0")/..}"

render() {
  "${HELM:-helm}" template foregate "$chart" --namespace foregate "$@" | grep -v -e '^$' -e '^# Source: '
}

write() {
  mkdir -p "$(dirname "$root/$1")"
  { echo "# Generated from deploy/chart by deploy/generate.sh." && cat; } >"$root/$1"
}

# Users of the plain manifests edit the configuration in them, so their webhooks must suit any.
render --set webhook.followsValues=false | write deploy/plain/foregate.yaml
render --set tls.source=certManager --show-only templates/cert-manager.yaml | write certs/cert-manager.yaml
# A PrometheusRule's spec is a rule file.
render --set prometheusRule.enabled=true --show-only templates/prometheus-rule.yaml |
  sed -e '1,/^spec:$/d' -e 's/^  //' | write deploy/alerts.yaml
