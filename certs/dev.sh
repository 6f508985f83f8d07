#!/usr/bin/env bash
# Makes a development certificate that lasts 30 days: ca.crt, tls.crt and tls.key. Needs OpenSSL.
# Usage: certs/dev.sh [DIRECTORY [DNS-NAME...]]. The default directory is certs/dev, which git ignores.
set -euo pipefail
folder="${1:-$(dirname "$0")/dev}"
hosts="DNS:localhost,IP:127.0.0.1,DNS:foregate.foregate.svc"
for name in "${@:2}"; do hosts+=",DNS:$name"; done

mkdir -p "$folder"
cd "$folder"
umask 077
authority_key="$(mktemp)"
trap 'rm -f "$authority_key"' EXIT
new_key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)
openssl req -x509 "${new_key[@]}" -keyout "$authority_key" -out ca.crt -days 30 -subj "/CN=Foregate development CA"
openssl req -new "${new_key[@]}" -keyout tls.key -subj "/CN=Foregate" |
  openssl x509 -req -CA ca.crt -CAkey "$authority_key" -set_serial 1 -days 30 -out tls.crt \
    -extfile <(printf 'subjectAltName=%s\nextendedKeyUsage=serverAuth\n' "$hosts")
echo "foregate serve --tls-cert $folder/tls.crt --tls-key $folder/tls.key"
