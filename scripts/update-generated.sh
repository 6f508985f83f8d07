#!/usr/bin/env bash
# Writes again what the tests hold to be current: the golden reports, the rules' pages and the chart's lists.
# Read the diff afterwards.
set -euo pipefail
cd "$(dirname "$0")/.."

# First, so that code which does not compile costs no golden report.
cargo test --lib --no-run
rm -rf tests/golden
# The pages take their examples from the golden reports, so those come first.
UPDATE=1 cargo test --lib -- --skip is_current --skip are_current --skip golden
UPDATE=1 cargo test --lib -- is_current are_current golden
