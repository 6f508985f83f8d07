#!/usr/bin/env bash
# Builds the program for this machine, and prints its path. Arguments go to cargo, such as --profile dist.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Only the last crate gets the flag, since procedural macros cannot be linked statically. macOS has no static C library.
[[ $(uname -s) != Linux ]] || static=target-feature=+crt-static
cargo rustc --locked --bin foregate --message-format=json-render-diagnostics "$@" -- ${static:+-C "$static"} |
  sed -n 's/.*"executable":"\([^"]*\)".*/\1/p'
