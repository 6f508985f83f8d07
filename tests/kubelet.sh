#!/usr/bin/env bash
# Runs tests/it/kubelet.rs: each rule's broken case and its nearest healthy one on a real node, then `wait` on those and more,
# `why --probe`, and `why` and outages behind Traefik.
# With FOREGATE_TEST=kubelet::edits::TEST and FOREGATE_ROUND=N it runs one round of tests/it/kubelet/edits instead.
# Needs root and Debian.
set -euo pipefail
cd "$(dirname "$0")/.."
source tests/tools/sandbox.sh

if [[ ${1:-} == --inside ]]; then
  set_up_sandbox
  "$2" --ignored --nocapture "$FOREGATE_TEST"
  exit
fi

prepare_sandbox
tests/tools/unpack.sh docker-registry >/dev/null
root="$FOREGATE_TEST_IMAGES/web/root"
mkdir -p "$root"/{bin,etc,run,var,www}
cp /bin/busybox "$root/bin/"
for applet in cat echo httpd sh sleep tail test true; do ln -s busybox "$root/bin/$applet"; done
# As in Debian and Alpine.
ln -s ../run "$root/var/run"
echo served >"$root/www/index.html"
build_image web 'CMD ["httpd", "-f", "-p", "8080", "-h", "/www"]'
if [[ ${FOREGATE_TEST:-} == kubelet::edits* ]]; then
  # The edits need more programs than the cases may find.
  tests/tools/debian.sh bash-static
  shop="$FOREGATE_TEST_IMAGES/shop/root"
  mkdir -p "$shop"
  cp -a "$root/." "$shop"
  mkdir -p "$shop"/{tmp,usr,var/log}
  chmod 1777 "$shop"/{tmp,var/log}
  for applet in $(/bin/busybox --list | grep -vx busybox); do ln -sf busybox "$shop/bin/$applet"; done
  cp /bin/bash-static "$shop/bin/bash"
  ln -s ../bin "$shop/usr/bin"
  echo 'root:x:0:0::/:/bin/sh' >"$shop/etc/passwd"
  build_image shop 'CMD ["httpd", "-f", "-p", "8080", "-h", "/www"]'
fi
# Each needs a node of its own.
for test in ${FOREGATE_TEST:-kubelet::verdicts kubelet::wait kubelet::probe kubelet::why kubelet::outage}; do
  FOREGATE_TEST=$test enter_sandbox tests/kubelet.sh
done
