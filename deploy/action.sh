#!/usr/bin/env bash
# The body of the GitHub Action. Inputs arrive in variables, so that none is ever read as shell.
set -euo pipefail

foregate="${INPUT_BINARY:-}"
if [[ -z $foregate ]]; then
  cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/foregate"
  foregate="$RUNNER_TEMP/foregate/bin/foregate"
fi

arguments=(
  ${INPUT_CLUSTER:+"--cluster=$INPUT_CLUSTER"}
  ${INPUT_NAMESPACE:+"--namespace=$INPUT_NAMESPACE"}
  ${INPUT_CONFIG:+"--config=$INPUT_CONFIG"}
  ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"}
  ${INPUT_FAIL_ON:+"--fail-on=$INPUT_FAIL_ON"}
  --
)
while read -r path; do
  arguments+=(${path:+"$path"})
done <<<"$INPUT_PATHS"

# The run after this one reports the same trouble, and decides the status.
"$foregate" check --format markdown "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY" 2>/dev/null || true
exec "$foregate" check --format github "${arguments[@]}"
