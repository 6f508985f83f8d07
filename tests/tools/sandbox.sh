# shellcheck shell=bash
# Network, mount and process namespaces in which a kubelet changes nothing of the machine. Needs root and Debian.

# Installs what a node needs, and makes the folder $FOREGATE_TEST_IMAGES with the image for its sandboxes.
prepare_sandbox() {
  [[ $(id -u) == 0 ]] || { echo "this test needs root" >&2; exit 1; }
  tests/tools/debian.sh buildah busybox-static containerd containernetworking-plugins iproute2 iptables runc "$@"
  export FOREGATE_TEST_IMAGES KUBEBUILDER_ASSETS
  KUBEBUILDER_ASSETS="$(python3 tests/tools/fetch.py)"
  FOREGATE_TEST_IMAGES="$(mktemp -d)"
  trap 'rm -rf "$FOREGATE_TEST_IMAGES"' EXIT
  mkdir -p "$FOREGATE_TEST_IMAGES/pause/root"
  cp /bin/busybox "$FOREGATE_TEST_IMAGES/pause/root/"
  build_image pause 'ENTRYPOINT ["/busybox", "sleep", "1000000"]'
}

# Makes localhost/NAME:1 from the folder NAME/root and one more line of a Dockerfile.
build_image() {
  local images="$FOREGATE_TEST_IMAGES"
  local buildah=(buildah --root "$images/storage" --runroot "$images/run" --storage-driver vfs)
  printf 'FROM scratch\nCOPY root /\n%s\n' "$2" >"$images/$1/Dockerfile"
  "${buildah[@]}" build --quiet --isolation chroot --pull-never -t "localhost/$1:1" "$images/$1" >/dev/null
  "${buildah[@]}" push --quiet "localhost/$1:1" "docker-archive:$images/$1.tar:localhost/$1:1"
}

# Runs `SCRIPT --inside TESTS` in the namespaces, where TESTS is the program of tests/it.
enter_sandbox() {
  local tests
  tests="$(cargo test --locked --test it --no-run --message-format=json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\/deps\/it-[^"]*\)".*/\1/p')"
  TMPDIR="$FOREGATE_TEST_IMAGES" unshare --net --mount --pid --fork --kill-child --mount-proc --propagation private \
    "$1" --inside "$tests"
}

# Stops the kubelet from changing the machine's kernel settings, by showing it files that already say what it wants.
mask() {
  local file="$FOREGATE_TEST_IMAGES/${1//\//.}"
  echo "$2" >"$file"
  mount --bind "$file" "/proc/sys/$1"
}

set_up_sandbox() {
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
}
