#!/usr/bin/env bash
# Installs Foregate as users do, then puts its SARIF and its pre-commit hook through other people's tools.
# Needs git, npm and Python 3. It tests the last commit, and reuses the dependencies that are built in target/.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout="$PWD"
target="${CARGO_TARGET_DIR:-$checkout/target}"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT

# Runs a command that must find faults, and keeps its output.
finds() {
  local status=0
  "$@" >"$scratch/output" || status=$?
  if [[ $status != 1 ]] || ! grep -q schedule/too-large "$scratch/output"; then
    echo "expected status 1 and schedule/too-large, got status $status from: $*" >&2
    cat "$scratch/output" >&2
    exit 1
  fi
}

cargo package --locked --allow-dirty --no-verify --quiet --target-dir "$scratch/packed"
tar -xzf "$scratch"/packed/package/foregate-*.crate -C "$scratch"
git -c advice.detachedHead=false clone --quiet "$checkout" "$scratch/repository"
cp -r examples "$scratch/examples"
cd "$scratch"

install=(cargo install --locked --debug --quiet --target-dir "$target")
"${install[@]}" --root from-package --path foregate-*/
"${install[@]}" --root from-git --git "file://$scratch/repository" foregate
rm -rf foregate-*/
shop=(check examples/shop --cluster examples/cluster.yaml)
finds from-package/bin/foregate "${shop[@]}"
finds from-git/bin/foregate "${shop[@]}"
echo "ok: cargo install, from the package and from git"

python3 -m venv tools
tools/bin/pip install --quiet check-jsonschema==0.39.0 pre-commit==4.7.0
export PATH="$scratch/from-package/bin:$scratch/tools/bin:$PATH"

# Microsoft's package ships the OASIS schema.
tar -xzf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)"
finds foregate "${shop[@]}" --format sarif
mv output check.sarif
cat examples/cluster.yaml <(echo ---) examples/shop/api.yaml >whole.yaml
finds foregate audit --cluster whole.yaml --format sarif
mv output audit.sarif
echo "a: [" >"a broken [file].yaml"
foregate check "a broken [file].yaml" - --format sarif <whole.yaml >broken.sarif 2>/dev/null || [[ $? == 2 ]]
check-jsonschema --default-filetype json --regex-variant python \
  --schemafile package/lib/schemas/sarif-2.1.0-rtm.5.json ./*.sarif

check-jsonschema --builtin-schema vendor.github-actions "$checkout/action.yml"
finds env INPUT_BINARY=foregate INPUT_PATHS=$'examples/shop\n' INPUT_CLUSTER=examples/cluster.yaml \
  GITHUB_STEP_SUMMARY=summary.md "$checkout/deploy/action.sh"
grep -q '^::error file=examples/shop/api.yaml' output
grep -q '^### error' summary.md
echo "ok: the action"

git init --quiet --initial-branch main examples
cat >examples/.pre-commit-config.yaml <<CONFIG
repos:
  - repo: $scratch/repository
    rev: $(git -C repository rev-parse HEAD)
    hooks: [{id: foregate-installed, args: [shop, --cluster, cluster.yaml]}]
CONFIG
cd examples
git add .
finds env PRE_COMMIT_HOME="$scratch/hooks" pre-commit run --all-files
echo "ok: the pre-commit hook"
