name: Foregate
description: Finds Kubernetes manifests that can never work, and waits for those that were applied
inputs:
  command:
    description: check judges the manifests; wait follows them in the cluster of the job's kubeconfig, after they were applied
    default: check
  paths:
    description: Files or directories of manifests, one on each line
    default: .
  cluster:
    description: A snapshot or other cluster file to check against
    default: ""
  namespace:
    description: The namespace of objects that name none
    default: ""
  config:
    description: A configuration file
    default: ""
  baseline:
    description: An earlier JSON report, whose findings do not fail the check
    default: ""
  fail-on:
    description: error, warning or never
    default: error
  base:
    description: Report only what has changed since this git ref. The checkout must hold it
    default: ""
  exclude:
    description: Globs of files to leave out, one on each line
    default: ""
  offline:
    description: true fetches no chart and no remote base
    default: "false"
  fail-on-unchecked:
    description: true fails the check if something that may hold workloads was not checked
    default: "false"
  objects:
    description: For wait, in place of paths. Objects such as deploy/api, one on each line
    default: ""
  release:
    description: For wait, in place of paths. A Helm release
    default: ""
  timeout:
    description: For wait. How long to wait, such as 10m
    default: ""
  logs:
    description: For wait. true prints the last lines of a container that has crashed into the job's log. They may hold secrets
    default: "false"
  probe:
    description: For wait. true also sends a GET to each Service
    default: "false"
  binary:
    description: A foregate program to use. Without one, the action downloads its own release, or else builds its source
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action.sh"'
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_OFFLINE: ${{ inputs.offline }}
        INPUT_FAIL_ON_UNCHECKED: ${{ inputs.fail-on-unchecked }}
        INPUT_OBJECTS: ${{ inputs.objects }}
        INPUT_RELEASE: ${{ inputs.release }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_LOGS: ${{ inputs.logs }}
        INPUT_PROBE: ${{ inputs.probe }}
        INPUT_BINARY: ${{ inputs.binary }}
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
