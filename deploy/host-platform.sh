#!/usr/bin/env bash
# Prints this machine's platform as releases name it, such as linux-amd64.
set -euo pipefail
echo "$(uname -s)-$(uname -m)" | tr '[:upper:]' '[:lower:]' | sed -e 's/x86_64$/amd64/' -e 's/aarch64$/arm64/'
