#!/usr/bin/env bash
# Makes a release for four platforms from a debug build, checks its files, and checks what the script refuses.
# Needs Debian, and root unless the packages are installed. tests/install.sh pushes and installs a release.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout="$PWD"
tests/tools/debian.sh buildah busybox-static ca-certificates file jq skopeo
PATH="$(python3 tests/tools/fetch.py):$PATH"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
version="$(scripts/release/version.sh)"
cp "${1:-$(scripts/release/build.sh)}" "$scratch/host"
cd "$scratch"

# Only the host's program can be built here. The others need just their headers, which is all that the script reads.
case "$("$checkout/deploy/host-platform.sh")" in
  linux-amd64) host=amd64 other=arm64 machine='\xb7' ;;
  linux-arm64) host=arm64 other=amd64 machine='\x3e' ;;
esac
cp /bin/busybox other
printf %b "$machine" | dd of=other bs=1 seek=18 conv=notrunc status=none
mach_o() { printf %b "\xcf\xfa\xed\xfe$1\0\0\1$2\0\0\0\2\0\0\0" && head -c 64 /dev/zero; }
mach_o '\x07' '\x03' >mac-intel
mach_o '\x0c' '\x00' >mac-arm

release() {
  "$checkout/scripts/release.sh" --tag "v$version" --repository Example/Foregate --registry localhost:5000 "$@"
}

refuses() {
  if "${@:2}" 2>error || ! grep -qF -- "$1" error || [[ -e dist ]]; then
    echo "expected no release and '$1' from: ${*:2}" >&2
    cat error >&2
    exit 1
  fi
}

release --binary host --binary other --binary mac-intel --binary mac-arm --out all
(cd all && sha256sum --check --quiet SHA256SUMS && diff <(cut -c 67- SHA256SUMS | sort) <(printf '%s\n' * | grep -vx SHA256SUMS | sort))
for pair in "host linux-$host" "other linux-$other" "mac-intel darwin-amd64" "mac-arm darwin-arm64"; do
  read -r program platform <<<"$pair"
  archive="foregate-$version-$platform.tar.gz"
  tar -xzOf "all/$archive" foregate | cmp - "$program"
  [[ $(tar -tvzf "all/$archive" kubectl-foregate) == *"-> foregate" ]]
  grep -A2 -F "{os: ${platform%-*}, arch: ${platform#*-}}" all/foregate.yaml >entry
  grep -qF "uri: https://github.com/Example/Foregate/releases/download/v$version/$archive" entry
  grep -qF "$(sha256sum "all/$archive" | cut -c -64)" entry
done
echo "ok: archives, checksums and the krew manifest"

for pair in "host $host" "other $other"; do
  read -r program arch <<<"$pair"
  skopeo --override-arch "$arch" copy --quiet "oci-archive:all/foregate-$version-image.tar" "dir:$arch"
  jq --exit-status --arg arch "$arch" '.architecture == $arch and .config.User == "65532:65532"' \
    "$arch/$(jq -r '.config.digest[7:]' "$arch/manifest.json")" >/dev/null
  mkdir "$arch/root"
  tar -xf "$arch/$(jq -r '.layers[0].digest[7:]' "$arch/manifest.json")" -C "$arch/root"
  cmp "$arch/root/foregate" "$program"
  cmp "$arch/root/etc/ssl/certs/ca-certificates.crt" /etc/ssl/certs/ca-certificates.crt
done
helm template foregate "all/foregate-$version.tgz" >rendered
grep -qF "image: \"localhost:5000/example/foregate:$version\"" rendered
echo "ok: the image and the chart"

release --binary other --out first
touch other
sleep 1 # Archives record whole seconds.
(umask 077 && release --binary other --out second)
diff first/SHA256SUMS second/SHA256SUMS
echo "ok: the same program gives the same release"

refuses "the version in Cargo.toml is $version" release --binary other --tag v99.0.0
refuses "dynamically linked" release --binary /bin/sh
refuses "not a program for Linux or macOS" release --binary rendered
refuses "is not a file" release --binary absent
refuses "is not foregate $version" release --binary /bin/busybox
refuses "second program for linux-$other" release --binary other --binary other
refuses "needs a program for Linux" release --binary mac-arm
refuses "--repository must be" release --binary other --repository foregate
refuses "--registry must be" release --binary other --registry http://localhost:5000
refuses "not an empty folder" release --binary other --out all
refuses "--binary needs a value" release --binary
for key in version appVersion; do
  mkdir "$key"
  (cd "$checkout" && cp --parents -r Cargo.toml deploy/chart/Chart.yaml scripts/release* "$scratch/$key")
  sed -i "s/^$key: .*/$key: 99.0.0/" "$key/deploy/chart/Chart.yaml"
  checkout="$scratch/$key" refuses "the $key in Chart.yaml is 99.0.0" release --binary other
done
echo "ok: refusals"
