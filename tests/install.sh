#!/usr/bin/env bash
# Builds the image, then runs tests/it/install.rs: the chart on a real kubelet, under faults.
# Needs root and Debian. The cluster lives in network, mount and process namespaces of its own, and ends with them.
set -euo pipefail
cd "$(dirname "$0")/.."

# Stops the kubelet from changing the machine's kernel settings, by showing it files that already say what it wants.
mask() {
  local file="$FOREGATE_TEST_IMAGES/${1//\//.}"
  echo "$2" >"$file"
  mount --bind "$file" "/proc/sys/$1"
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
  "$1" --ignored --nocapture install::
}

if [[ ${1:-} == --inside ]]; then
  run_inside "$2"
  exit
fi

[[ $(id -u) == 0 ]] || { echo "this test needs root" >&2; exit 1; }
packages=(buildah busybox-static ca-certificates containerd containernetworking-plugins iproute2 iptables runc)
if [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u) != installed ]]; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi

export FOREGATE_TEST_IMAGES KUBEBUILDER_ASSETS
KUBEBUILDER_ASSETS="$(python3 tests/tools/fetch.py)"
FOREGATE_TEST_IMAGES="$(mktemp -d)"
images="$FOREGATE_TEST_IMAGES"
trap 'rm -rf "$images"' EXIT

# Prints the programs that a cargo command builds.
built() {
  cargo "$1" --locked --message-format=json-render-diagnostics "${@:2}" | sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
}

# No base image is pulled: this stands in for the Dockerfile's first stage, with the same link flag.
mkdir -p "$images/build/out" "$images/pause"
cp "$(built rustc --bin foregate -- -C target-feature=+crt-static)" /etc/ssl/certs/ca-certificates.crt "$images/build/out/"
cp /bin/busybox "$images/pause/"
printf 'FROM scratch\nCOPY busybox /\nENTRYPOINT ["/busybox", "sleep", "1000000"]\n' >"$images/pause/Dockerfile"
buildah=(buildah --root "$images/storage" --runroot "$images/run" --storage-driver vfs)
build=("${buildah[@]}" build --quiet --isolation chroot --pull-never)
"${build[@]}" --build-context "build=$images/build" -f deploy/Dockerfile -t localhost/foregate:1 .
"${build[@]}" -t localhost/pause:1 "$images/pause"
for name in foregate pause; do
  "${buildah[@]}" push --quiet "localhost/$name:1" "docker-archive:$images/$name.tar:localhost/$name:1"
done

tests="$(built test --test it --no-run | grep /deps/it-)"
TMPDIR="$images" unshare --net --mount --pid --fork --kill-child --mount-proc --propagation private \
  tests/install.sh --inside "$tests"
