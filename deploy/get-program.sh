#!/usr/bin/env bash
# Puts the program of this checkout at FOLDER/bin/foregate: from its release if there is one, or else built from source.
# Usage: get-program.sh FOLDER REPOSITORY_URL REF   (it also runs on macOS, whose bash is 3.2)
set -euo pipefail
folder="$1" repository="$2" ref="$3"
root="$(cd "$(dirname "$0")/.." && pwd)"
version="$("$root/scripts/release/version.sh")"
release="$repository/releases/download/v$version"
archive="foregate-$version-$("$root/deploy/host-platform.sh").tar.gz"

mkdir -p "$folder/bin"
scratch="$(mktemp -d "$folder/download.XXXXXX")"
trap 'rm -rf "$scratch"' EXIT

fetch() {
  why="cannot download $release/$1"
  curl --silent --show-error --fail --location --retry 2 --connect-timeout 10 --max-time 300 \
    --output "$scratch/$1" --url "$release/$1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d ' ' -f 1
}

# When it fails, `why` holds the reason.
download() {
  why="this checkout names no repository and ref"
  [[ $repository && $ref ]] || return
  # Later commits carry the same version, but are other programs.
  if [[ $ref != "v$version" ]]; then
    why="$ref is not the release v$version"
    [[ $ref =~ ^[0-9a-f]{40,}$ ]] && fetch COMMIT || return
    why="$ref is not the commit of the release v$version"
    [[ $(cat "$scratch/COMMIT") == "$ref" ]] || return
  fi
  fetch SHA256SUMS && fetch "$archive" || return
  why="the checksum of $archive is not the one in SHA256SUMS"
  grep -qxF "$(sha256 <"$scratch/$archive")  $archive" "$scratch/SHA256SUMS" || return
  why="the program in $archive does not run here"
  tar -xzf "$scratch/$archive" -C "$scratch" foregate && "$scratch/foregate" --version >/dev/null
}

if download; then
  mv "$scratch/foregate" "$folder/bin/foregate"
  echo "foregate: using the release v$version" >&2
elif command -v cargo >/dev/null; then
  echo "foregate: building from source, which takes minutes, since $why" >&2
  cargo install --locked --force --path "$root" --root "$folder" >&2
else
  echo "error: $why, and there is no cargo to build Foregate with; use a release's tag, or install Rust" >&2
  # Status 1 would mean that the manifests have faults.
  exit 2
fi
