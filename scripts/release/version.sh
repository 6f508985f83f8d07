#!/usr/bin/env bash
# Prints the program's version. Given a tag, it fails unless the tag, the program and the chart all agree.
set -euo pipefail
cd "$(dirname "$0")/../.."
version="$(sed -n '/^\[workspace.package\]/,/^$/s/^version = "\(.*\)"$/\1/p' Cargo.toml)"

agrees() {
  [[ $1 == "v$2" ]] || { echo "error: the tag is $1, but $3 is $2, which needs the tag v$2" >&2; exit 1; }
}

if (($#)); then
  agrees "$1" "$version" "the version in Cargo.toml"
  for key in version appVersion; do
    agrees "$1" "$(sed -n "s/^$key: *//p" deploy/chart/Chart.yaml | tr -d \"\')" "the $key in Chart.yaml"
  done
fi
echo "$version"
