#!/usr/bin/env bash
# Makes a release in one folder: archives, image, chart, krew manifest and checksums. It can push the image and chart.
set -euo pipefail
umask 022
export LC_ALL=C
root="$(realpath "$(dirname "$0")/..")"
parts="$root/scripts/release"

usage="Usage: scripts/release.sh --tag vX.Y.Z --repository OWNER/NAME --registry HOST [options]
  --binary FILE   A program from scripts/release/build.sh, once for each platform. Default: build for this machine
  --out FOLDER    A new or empty folder. Default: dist
  --server URL    Where the repository is. Default: https://github.com
  --push          Push the image to HOST/owner/name, and the chart to HOST/owner/name/charts/foregate
  --plain-http    Push without TLS"

fail() {
  echo "error: $*" >&2
  exit 1
}

tag="" repository="" registry="" out=dist server=https://github.com push="" plain_http="" binaries=()
while (($#)); do
  case $1 in
    --tag | --repository | --registry | --out | --server | --binary)
      [[ -n ${2:-} && $2 != --* ]] || fail "$1 needs a value"
      if [[ $1 == --binary ]]; then binaries+=("$2"); else printf -v "${1#--}" %s "$2"; fi
      shift
      ;;
    --push) push=yes ;;
    --plain-http) plain_http=yes ;;
    -h | --help) echo "$usage" && exit ;;
    *) fail "unknown argument $1"$'\n'"$usage" ;;
  esac
  shift
done

[[ $tag && $repository && $registry ]] || fail "--tag, --repository and --registry are required"$'\n'"$usage"
word='[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*'
[[ ${repository,,} =~ ^$word/$word$ ]] || fail "--repository must be an OWNER/NAME that can name an image, not $repository"
[[ $registry =~ ^$word(:[0-9]+)?(/$word)*$ ]] || fail "--registry must be HOST[:PORT][/PATH] in lower case, not $registry"
[[ $server =~ ^[a-z]+://[^[:space:]]+$ ]] || fail "--server must be a URL, not $server"
[[ ! -e $out || (-d $out && -z $(ls -A "$out")) ]] || fail "$out is not an empty folder"
version="$("$parts/version.sh" "$tag")"
for tool in buildah file git helm ${push:+skopeo}; do
  command -v "$tool" >/dev/null || fail "$tool is not on the PATH"
done

# Registries take only lower case.
image="$registry/${repository,,}"
source="${server%/}/$repository"
commit="$(git -C "$root" rev-parse HEAD)"
# Not exported, since cargo would then build the C code again after every commit.
epoch="${SOURCE_DATE_EPOCH:-$(git -C "$root" log -1 --format=%ct)}"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
# The files are moved out only once all are made, so that a failure leaves no half release.
made="$scratch/made"
mkdir "$made"

# The same files always give the same bytes.
pack() {
  tar --create --sort=name --mtime="@$epoch" --owner=0 --group=0 --numeric-owner --directory "$@"
}

((${#binaries[@]})) || binaries=("$("$parts/build.sh" --profile dist)")
host="$("$root/deploy/host-platform.sh")"
for binary in "${binaries[@]}"; do
  platform="$("$parts/platform.sh" "$binary")"
  folder="$scratch/$platform"
  [[ ! -e $folder ]] || fail "$binary is the second program for $platform"
  install -D -m 755 "$binary" "$folder/foregate"
  install -m 644 "$root/LICENSE" "$folder/"
  ln -s foregate "$folder/kubectl-foregate"
  if [[ $platform == "$host" ]]; then
    said="$("$folder/foregate" --version 2>&1)" || true
    [[ $said == "foregate $version" ]] || fail "$binary is not foregate $version; its --version says: $said"
  fi
  pack "$folder" LICENSE foregate kubectl-foregate | gzip --no-name >"$made/foregate-$version-$platform.tar.gz"
done
compgen -G "$scratch/linux-*" >/dev/null || fail "the image needs a program for Linux"

"$parts/krew.sh" "$version" "$source" "$made"/*.tar.gz >"$made/foregate.yaml"

SOURCE_DATE_EPOCH="$epoch" "$parts/image.sh" "$scratch/image" "$version" "$source" "$scratch"/linux-*
pack "$scratch/image" blobs index.json oci-layout >"$made/foregate-$version-image.tar"

cp -r "$root/deploy/chart" "$scratch/chart"
sed -i -e '/^image:$/,/^  repository:/{/^  #/d' -e "s|^  repository:.*|  repository: $image|}" "$scratch/chart/values.yaml"
find "$scratch/chart" -exec touch --date "@$epoch" {} +
helm package "$scratch/chart" --destination "$made" >/dev/null

# By this, an action or a hook that is pinned to a commit knows its release.
echo "$commit" >"$made/COMMIT"
(cd "$made" && sha256sum -- *) >"$scratch/SHA256SUMS"
mkdir -p "$out"
mv "$made"/* "$scratch/SHA256SUMS" "$out/"
echo "made $tag in $out"

if [[ $push ]]; then
  # The image goes first, so that no chart names an image that is not there.
  skopeo copy --quiet --all --preserve-digests ${plain_http:+--dest-tls-verify=false} \
    "oci-archive:$out/foregate-$version-image.tar" "docker://$image:$version"
  echo "pushed $image:$version"
  helm push ${plain_http:+--plain-http} "$out/foregate-$version.tgz" "oci://$image/charts"
fi
