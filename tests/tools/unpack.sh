#!/usr/bin/env bash
# Usage: unpack.sh PROGRAM [OLDER_PACKAGE]
# Prints the path of a program that conda-forge lacks: the one on PATH, or else that of Debian's package of its name.
# The package is only unpacked, since installing it would start a server.
set -euo pipefail
command -v "$1" && exit

folder="${XDG_CACHE_HOME:-$HOME/.cache}/foregate-test-tools/$1"
mkdir -p "$folder"
cd "$folder"
exec 9>lock
flock 9
if [[ ! -e complete ]]; then
  if [[ $(id -u) == 0 ]]; then apt-get update -qq >&2; fi
  { apt-get download "$1" 2>/dev/null || apt-get download "${2:-$1}"; } >&2
  dpkg-deb --extract ./*.deb .
  rm ./*.deb
  touch complete
fi
echo "$folder/usr/bin/$1"
