#!/usr/bin/env bash
# Pushes a release to a registry, then runs tests/it/install.rs: its chart and image on a real kubelet, under faults.
# An argument names the static program to release. The default is a debug build.
# Needs root and Debian. The cluster lives in network, mount and process namespaces of its own, and ends with them.
set -euo pipefail
[[ ${1:---inside} == --inside ]] || binary="$(realpath --canonicalize-existing "$1")"
cd "$(dirname "$0")/.."

# Stops the kubelet from changing the machine's kernel settings, by showing it files that already say what it wants.
mask() {
  local file="$FOREGATE_TEST_IMAGES/${1//\//.}"
  echo "$2" >"$file"
  mount --bind "$file" "/proc/sys/$1"
}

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

run_inside() {
  [[ $$ == 1 ]]
  ip link set lo up
  ip link add node type veth peer name peer
  ip address add 10.200.0.1/24 dev node
  ip link set node up
  ip link set peer up
  ip route add 10.96.0.0/16 dev node
  mkdir -p /var/lib/cni /var/lib/kubelet
  for folder in /run /var/log /var/lib/cni /var/lib/kubelet; do mount -t tmpfs tmpfs "$folder"; done
  mount --make-rshared /
  mask vm/overcommit_memory 1
  mask vm/panic_on_oom 0
  mask kernel/panic 10
  mask kernel/panic_on_oops 1
  mask kernel/keys/root_maxkeys 1000000
  mask kernel/keys/root_maxbytes 25000000
  publish
  "$1" --ignored --nocapture install::
}

if [[ ${1:-} == --inside ]]; then
  run_inside "$2"
  exit
fi

[[ $(id -u) == 0 ]] || { echo "this test needs root" >&2; exit 1; }
tests/tools/debian.sh buildah busybox-static ca-certificates containerd containernetworking-plugins curl file \
  iproute2 iptables runc skopeo

export FOREGATE_TEST_IMAGES KUBEBUILDER_ASSETS
KUBEBUILDER_ASSETS="$(python3 tests/tools/fetch.py)"
FOREGATE_TEST_IMAGES="$(mktemp -d)"
images="$FOREGATE_TEST_IMAGES"
trap 'rm -rf "$images"' EXIT

cp "${binary:-$(scripts/release/build.sh)}" "$images/foregate"

# The registry is only unpacked, since installing it would start a server.
apt-cache show docker-registry &>/dev/null || apt-get update -qq
(cd "$images" && apt-get download -qq -o APT::Sandbox::User=root docker-registry)
dpkg-deb --extract "$images"/docker-registry_*.deb "$images/registry"

mkdir "$images/pause"
cp /bin/busybox "$images/pause/"
printf 'FROM scratch\nCOPY busybox /\nENTRYPOINT ["/busybox", "sleep", "1000000"]\n' >"$images/pause/Dockerfile"
buildah=(buildah --root "$images/storage" --runroot "$images/run" --storage-driver vfs)
"${buildah[@]}" build --quiet --isolation chroot --pull-never -t localhost/pause:1 "$images/pause"
"${buildah[@]}" push --quiet localhost/pause:1 "docker-archive:$images/pause.tar:localhost/pause:1"

tests="$(cargo test --locked --test it --no-run --message-format=json-render-diagnostics |
  sed -n 's/.*"executable":"\([^"]*\/deps\/it-[^"]*\)".*/\1/p')"
TMPDIR="$images" unshare --net --mount --pid --fork --kill-child --mount-proc --propagation private \
  tests/install.sh --inside "$tests"
