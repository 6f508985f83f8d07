#!/usr/bin/env bash
# Installs those of the named Debian packages that are missing.
set -euo pipefail
[[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>&1 | sort -u) != installed ]] || exit 0
[[ $(id -u) == 0 ]] || { echo "install these packages, or run this as root: $*" >&2; exit 1; }
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
