#!/usr/bin/env bash
# Pushes a release to a registry, then runs tests/it/install.rs: its chart and image on a real kubelet, under faults.
# An argument names the static program to release. The default is a debug build.
# Needs root and Debian. The cluster lives in network, mount and process namespaces of its own, and ends with them.
set -euo pipefail
[[ ${1:---inside} == --inside ]] || binary="$(realpath --canonicalize-existing "$1")"
cd "$(dirname "$0")/.."
source tests/tools/sandbox.sh

publish() {
  local folder="$FOREGATE_TEST_IMAGES" version image=docker://localhost:5000/example/foregate
  version="$(scripts/release/version.sh)"
  echo "{version: 0.1, http: {addr: '127.0.0.1:5000'}, storage: {filesystem: {rootdirectory: '$folder/pushed'}}}" \
    >"$folder/registry.yaml"
  "$folder/registry/usr/bin/docker-registry" serve "$folder/registry.yaml" &>"$folder/registry.log" &
  curl --silent --fail --retry 30 --retry-delay 1 --retry-connrefused --output /dev/null localhost:5000/v2/ ||
    { cat "$folder/registry.log" >&2 && exit 1; }
  PATH="$KUBEBUILDER_ASSETS:$PATH" scripts/release.sh --tag "v$version" --repository Example/Foregate \
    --registry localhost:5000 --binary "$folder/foregate" --out "$folder/release" --push --plain-http
  # A second tag, to upgrade to.
  skopeo copy --quiet --all --src-tls-verify=false --dest-tls-verify=false "$image:$version" "$image:next"
}

if [[ ${1:-} == --inside ]]; then
  set_up_sandbox
  publish
  "$2" --ignored --nocapture install::
  exit
fi

prepare_sandbox ca-certificates curl file skopeo
images="$FOREGATE_TEST_IMAGES"
cp "${binary:-$(scripts/release/build.sh)}" "$images/foregate"

# The registry is only unpacked, since installing it would start a server.
apt-cache show docker-registry &>/dev/null || apt-get update -qq
(cd "$images" && apt-get download -qq -o APT::Sandbox::User=root docker-registry)
dpkg-deb --extract "$images"/docker-registry_*.deb "$images/registry"

enter_sandbox tests/install.sh
