#!/usr/bin/env bash
# Prints the krew manifest for a release's archives. Part of release.sh.
# Usage: krew.sh VERSION SOURCE_URL ARCHIVE...
set -euo pipefail
version="$1" source="$2"
shift 2

# krew links `bin` as kubectl-foregate, after the plugin's name.
cat <<MANIFEST
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: foregate
spec:
  version: v$version
  homepage: $source
  shortDescription: Find specs that can never work
  description: |
    Checks manifests against a cluster before they are applied, and audits what
    already runs, for specs that are valid but can never work.
  platforms:
MANIFEST
for archive; do
  platform="${archive##*/foregate-"$version"-}"
  platform="${platform%.tar.gz}"
  cat <<PLATFORM
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $source/releases/download/v$version/${archive##*/}
      sha256: "$(sha256sum <"$archive" | cut -d ' ' -f 1)"
      bin: foregate
PLATFORM
done
