#!/usr/bin/env bash
# Prints a program's platform, such as linux-arm64. It reads the file itself, so that none can be released mislabelled.
set -euo pipefail
[[ -f $1 ]] || { echo "error: $1 is not a file" >&2; exit 1; }
kind="$(file --brief --dereference -- "$1")"

case $kind in
  ELF*"dynamically linked"*)
    echo "error: $1 is dynamically linked, and the image has no C library; use scripts/release/build.sh" >&2
    exit 1
    ;;
  "ELF 64-bit"*executable,\ x86-64,*) echo linux-amd64 ;;
  "ELF 64-bit"*executable,\ ARM\ aarch64,*) echo linux-arm64 ;;
  "Mach-O 64-bit x86_64 executable"*) echo darwin-amd64 ;;
  "Mach-O 64-bit arm64 executable"*) echo darwin-arm64 ;;
  *)
    echo "error: $1 is not a program for Linux or macOS on amd64 or arm64, but: $kind" >&2
    exit 1
    ;;
esac
