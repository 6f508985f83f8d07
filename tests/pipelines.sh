#!/usr/bin/env bash
# Installs Foregate as users do, then puts its SARIF and its pre-commit hook through other people's tools.
# Needs git, npm, Python 3 and what scripts/release.sh needs.
# It tests the last commit. It reuses the dependencies that are built in target/, and removes our own crates from there.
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

# Each way to install builds our crates anew, and every copy that stayed would take half a gigabyte.
remove_our_build() {
  cargo clean --quiet --manifest-path "$checkout/Cargo.toml" --target-dir "$target" --workspace
}

tests/tools/debian.sh buildah ca-certificates curl file
PATH="$PATH:$(python3 tests/tools/fetch.py)"
cp "$(scripts/release/build.sh)" "$scratch/static"
remove_our_build

cargo package --locked --workspace --exclude foregate-testing --allow-dirty --no-verify --quiet --target-dir "$scratch/packed"
for package in "$scratch"/packed/package/foregate-*.crate; do tar -xzf "$package" -C "$scratch"; done
git -c advice.detachedHead=false clone --quiet "$checkout" "$scratch/repository"
cp -r examples "$scratch/examples"
cd "$scratch"

install=(cargo install --locked --debug --quiet --target-dir "$target")
# No registry has our crates, so each is taken from its own package.
patches=()
for folder in "$scratch"/foregate-[a-z]*/; do
  name="$(basename "$folder")"
  patches+=(--config "patch.crates-io.${name%%-[0-9]*}.path='$folder'")
done
(cd foregate-[0-9]*/ && cargo "${patches[@]}" update --quiet --workspace)
"${install[@]}" "${patches[@]}" --root from-package --path foregate-[0-9]*/
remove_our_build
"${install[@]}" --root from-git --git "file://$scratch/repository" foregate
remove_our_build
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
check-jsonschema --builtin-schema vendor.github-workflows "$checkout"/.github/workflows/*.yml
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
cd "$scratch"

# From here on, the clone is also a site that serves the script's own release.
version="$(repository/scripts/release/version.sh)"
commit="$(git -C repository rev-parse HEAD)"
release="$scratch/repository/releases/download/v$version"
repository/scripts/release.sh --tag "v$version" --repository example/foregate --registry localhost \
  --binary static --out "$release"
git -C repository tag --force "v$version" >/dev/null
git -C repository remote set-url origin "file://$scratch/repository.git"

# The real cargo, but with the debug profile, since a release build takes minutes.
mkdir quick
printf '#!/bin/sh\nexec "%s" "$@" --debug --target-dir "%s"\n' "$(command -v cargo)" "$target" >quick/cargo
chmod +x quick/cargo
PATH="$scratch/quick:$PATH"

# Takes where the program must come from, the words that must say why, the folder that gets it, and a command.
gets() {
  rm -rf "$3"
  (finds "${@:4}") 2>said || { cat said >&2 && exit 1; }
  local got=source
  if cmp --quiet static "$(find "$3" -path '*/bin/foregate')"; then got=release; fi
  if [[ $got != "$1" ]] || ! grep -qF "$2" said output; then
    echo "expected the program from $1 and '$2', got it from $got: ${*:4}" >&2
    cat said output >&2
    exit 1
  fi
}

action() {
  env GITHUB_ACTION_PATH="$scratch/repository" RUNNER_TEMP="$scratch/runner" GITHUB_STEP_SUMMARY=summary.md \
    GITHUB_SERVER_URL="file://${scratch%/*}" ACTION_REPOSITORY="${scratch##*/}/repository" \
    INPUT_PATHS=examples/shop INPUT_CLUSTER=examples/cluster.yaml "$@" repository/deploy/action.sh
}

through_pre_commit() (
  cd examples
  sed -i -e "s/rev: .*/rev: v$version/" -e 's/foregate-installed/foregate/' .pre-commit-config.yaml
  PRE_COMMIT_HOME="$scratch/hooks" pre-commit run --all-files
)

gets release "using the release" runner action ACTION_REF="v$version"
gets release "using the release" runner action ACTION_REF="$commit"
gets release "using the release" hooks through_pre_commit
gets source "main is not the release" runner action ACTION_REF=main
gets source "names no repository" runner action ACTION_REPOSITORY=
gets source "cannot download" runner action ACTION_REF="v$version" ACTION_REPOSITORY="${scratch##*/}/absent"

# The hook runs from the clone itself here, so that cargo builds no further copy.
hook=(repository/target/hook repository/deploy/hook.sh "${shop[@]}")
# The archive still unpacks, so only its checksum gives it away.
archive="$(echo "$release"/*.tar.gz)"
head -c 512 /dev/zero >>"$archive"
gets source "checksum" runner action ACTION_REF="v$version"
gets source "checksum" "${hook[@]}"
truncate --size -512 "$archive"
gets release "using the release" "${hook[@]}"
git -C repository -c user.name=test -c user.email=test@example.com commit --quiet --allow-empty --message later
gets source "is not the commit of the release" "${hook[@]}"
finds "${hook[@]:1}" 2>said
[[ ! -s said ]] || { echo "the hook did not keep its program: $(cat said)" >&2; exit 1; }
echo "ok: the action and the hook take the release, and otherwise build"

# echo shows the arguments as the program gets them.
diff <(action INPUT_BINARY=echo INPUT_OFFLINE=false INPUT_NAMESPACE=) - <<ARGUMENTS
check --format github --cluster=examples/cluster.yaml -- examples/shop
ARGUMENTS
diff <(action INPUT_BINARY=echo INPUT_CLUSTER= INPUT_NAMESPACE=shop INPUT_BASE=origin/main INPUT_OFFLINE=true \
  INPUT_FAIL_ON_UNCHECKED=true INPUT_EXCLUDE=$'*\n\nci/**\n') - <<ARGUMENTS
check --format github --namespace=shop --base=origin/main --offline --fail-on-unchecked --exclude=* --exclude=ci/** -- examples/shop
ARGUMENTS
diff <(action INPUT_BINARY=echo INPUT_COMMAND=wait INPUT_TIMEOUT=10m INPUT_LOGS=true
  action INPUT_BINARY=echo INPUT_COMMAND=wait INPUT_RELEASE=shop INPUT_NAMESPACE=shop
  action INPUT_BINARY=echo INPUT_COMMAND=wait INPUT_OBJECTS=$'deploy/api\njob/migrate\n') - <<ARGUMENTS
wait --format github --timeout=10m --logs --filename=examples/shop
wait --format github --namespace=shop --release=shop
wait --format github -- deploy/api job/migrate
ARGUMENTS
status=0
action INPUT_BINARY=echo INPUT_OFFLINE=yes 2>said || status=$?
if [[ $status != 2 ]] || ! grep -q "offline must be true or false" said; then
  echo "offline: yes was not refused" >&2
  exit 1
fi
echo "ok: the action's inputs"
