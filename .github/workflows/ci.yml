name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    # The tests of a real node need root, namespaces of their own and Debian's packages.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    steps:
      - name: Install Python
        run: apt-get update -qq && apt-get install -y -qq --no-install-recommends python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Lint and test
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          rustup component add clippy rustfmt
          .ci/run
