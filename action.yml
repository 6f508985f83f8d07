name: Foregate
description: Finds Kubernetes manifests that can never work, and annotates the pull request
inputs:
  paths:
    description: Files or directories of manifests, one on each line
    default: .
  cluster:
    description: A snapshot or other cluster file to check against
    default: ""
  namespace:
    description: The namespace of objects that name none
    default: default
  config:
    description: A configuration file
    default: ""
  baseline:
    description: An earlier JSON report, whose findings do not fail the check
    default: ""
  fail-on:
    description: error, warning or never
    default: error
  binary:
    description: A foregate program to use. Without one, the action builds its own source, which takes minutes
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action.sh"'
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BINARY: ${{ inputs.binary }}
