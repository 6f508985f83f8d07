#!/usr/bin/env bash
# Writes again what the tests hold to be current: the golden reports, the rules' pages, the chart's lists, and the
# output and the picture in README.md and docs/start.md. With `manual` as its argument, writes only those last.
# Read the diff afterwards.
set -euo pipefail
cd "$(dirname "$0")/.."

if [[ $# -gt 1 || ${1:-manual} != manual ]]; then
  echo "usage: $0 [manual]" >&2
  exit 2
fi

if [[ $# == 0 ]]; then
  # First, so that code which does not compile costs no golden report.
  cargo test --lib --no-run
  rm -rf tests/golden
  # The pages take their examples from the golden reports, so those come first.
  UPDATE=1 cargo test --lib -- --skip is_current --skip are_current --skip golden
  UPDATE=1 cargo test --lib -- is_current are_current golden
fi
UPDATE=1 cargo test --test it manual::
