#!/usr/bin/env bash
# Prints the path of promtool, which conda-forge's Prometheus lacks: the one on PATH, or else Debian's.
# The package is only unpacked, since installing it would start a server.
set -euo pipefail
command -v promtool && exit

folder="${XDG_CACHE_HOME:-$HOME/.cache}/foregate-test-tools/promtool"
mkdir -p "$folder"
cd "$folder"
exec 9>lock
flock 9
if [[ ! -e complete ]]; then
  if [[ $(id -u) == 0 ]]; then apt-get update -qq >&2; fi
  # Newer releases give it a package of its own.
  { apt-get download promtool 2>/dev/null || apt-get download prometheus; } >&2
  dpkg-deb --extract ./*.deb .
  rm ./*.deb
  touch complete
fi
echo "$folder/usr/bin/promtool"
