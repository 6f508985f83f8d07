#!/usr/bin/env bash
# Runs tests/it/kubelet.rs: each rule's broken case and its nearest healthy one on a real node, and `why` behind Traefik.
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
# Each needs a node of its own.
for test in ${FOREGATE_TEST:-kubelet::verdicts kubelet::why}; do
  FOREGATE_TEST=$test enter_sandbox tests/kubelet.sh
done
