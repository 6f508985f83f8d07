#!/usr/bin/env bash
# Writes an OCI layout with an image for each Linux program, from the Dockerfile's last stage. Part of release.sh.
# Usage: image.sh LAYOUT VERSION SOURCE_URL FOLDER...   where each FOLDER is named linux-ARCH and holds `foregate`
set -euo pipefail
layout="$1" version="$2" source="$3"
shift 3
root="$(dirname "$0")/../.."
scratch="$(mktemp -d)"
# Without root, the storage keeps folders that cannot be written.
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
buildah=(buildah --root "$scratch/storage" --runroot "$scratch/run" --storage-driver vfs)

for folder; do
  # This takes the place of the first stage, so no base image is pulled and nothing is run.
  stage="$scratch/${folder##*/}"
  install -D -m 755 "$folder/foregate" "$stage/out/foregate"
  install -m 644 /etc/ssl/certs/ca-certificates.crt "$stage/out/"
  "${buildah[@]}" build --quiet --isolation chroot --pull-never --file "$root/deploy/Dockerfile" \
    --build-context "build=$stage" --platform "linux/${folder##*-}" --manifest localhost/foregate \
    --timestamp "$SOURCE_DATE_EPOCH" --identity-label=false \
    --label "org.opencontainers.image.source=$source" --label "org.opencontainers.image.version=$version" \
    "$stage" >/dev/null
done
"${buildah[@]}" manifest push --quiet --all --format oci localhost/foregate "oci:$layout:$version"
