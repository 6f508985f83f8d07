#!/usr/bin/env bash
# The body of the GitHub Action. Inputs arrive in variables, so that none is ever read as shell.
set -euo pipefail

# Prints the flag of an input that is true.
switch() {
  case $2 in
    true | True | TRUE) echo "--$1" ;;
    false | False | FALSE | "") ;;
    *) echo "error: the input $1 must be true or false, not $2" >&2 && exit 2 ;;
  esac
}
offline="$(switch offline "${INPUT_OFFLINE:-}")"
fail_on_unchecked="$(switch fail-on-unchecked "${INPUT_FAIL_ON_UNCHECKED:-}")"
logs="$(switch logs "${INPUT_LOGS:-}")"
probe="$(switch probe "${INPUT_PROBE:-}")"
command="${INPUT_COMMAND:-check}"
if [[ $command != check && $command != wait ]]; then
  echo "error: the input command must be check or wait, not $command" >&2
  exit 2
fi

foregate="${INPUT_BINARY:-}"
if [[ -z $foregate ]]; then
  "$GITHUB_ACTION_PATH/deploy/get-program.sh" "$RUNNER_TEMP/foregate" \
    "${ACTION_REPOSITORY:+$GITHUB_SERVER_URL/$ACTION_REPOSITORY}" "${ACTION_REF:-}"
  foregate="$RUNNER_TEMP/foregate/bin/foregate"
fi

if [[ $command == wait ]]; then
  arguments=(
    ${INPUT_NAMESPACE:+"--namespace=$INPUT_NAMESPACE"}
    ${INPUT_CONFIG:+"--config=$INPUT_CONFIG"}
    ${INPUT_TIMEOUT:+"--timeout=$INPUT_TIMEOUT"}
    ${INPUT_RELEASE:+"--release=$INPUT_RELEASE"}
    ${logs:+"$logs"}
    ${probe:+"$probe"}
  )
  if [[ -n ${INPUT_OBJECTS:-} ]]; then
    arguments+=(--)
    while read -r object; do
      arguments+=(${object:+"$object"})
    done <<<"$INPUT_OBJECTS"
  elif [[ -z ${INPUT_RELEASE:-} ]]; then
    while read -r path; do
      arguments+=(${path:+"--filename=$path"})
    done <<<"$INPUT_PATHS"
  fi
  exec "$foregate" wait --format github "${arguments[@]}"
fi

arguments=(
  ${INPUT_CLUSTER:+"--cluster=$INPUT_CLUSTER"}
  ${INPUT_NAMESPACE:+"--namespace=$INPUT_NAMESPACE"}
  ${INPUT_CONFIG:+"--config=$INPUT_CONFIG"}
  ${INPUT_BASELINE:+"--baseline=$INPUT_BASELINE"}
  ${INPUT_FAIL_ON:+"--fail-on=$INPUT_FAIL_ON"}
  ${INPUT_BASE:+"--base=$INPUT_BASE"}
  ${offline:+"$offline"}
  ${fail_on_unchecked:+"$fail_on_unchecked"}
)
while read -r glob; do
  arguments+=(${glob:+"--exclude=$glob"})
done <<<"${INPUT_EXCLUDE:-}"
arguments+=(--)
while read -r path; do
  arguments+=(${path:+"$path"})
done <<<"$INPUT_PATHS"

# The run after this one reports the same trouble, and decides the status.
"$foregate" check --format markdown "${arguments[@]}" >>"$GITHUB_STEP_SUMMARY" 2>/dev/null || true
exec "$foregate" check --format github "${arguments[@]}"
