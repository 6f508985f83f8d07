#!/usr/bin/env bash
# Writes the manifests that are generated from the chart. An argument names another root to write under.
set -euo pipefail
chart="$(dirname "$0")/chart"
root="${1:-$(dirname "$0")/..}"

render() {
  mkdir -p "$(dirname "$root/$1")"
  {
    echo "# Generated from deploy/chart by deploy/generate.sh."
    "${HELM:-helm}" template foregate "$chart" --namespace foregate "${@:2}" | grep -v -e '^$' -e '^# Source: '
  } >"$root/$1"
}

render deploy/plain/foregate.yaml
render certs/cert-manager.yaml --set tls.source=certManager --show-only templates/cert-manager.yaml
