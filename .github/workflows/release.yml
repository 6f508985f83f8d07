name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # Linux and macOS, each on amd64 and arm64.
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the tag
        run: scripts/release/version.sh "$GITHUB_REF_NAME"
      - name: Install the oldest Rust that Cargo.toml allows
        run: |
          rust="$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)"
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"
      - name: Build
        run: |
          program="$(scripts/release/build.sh --profile dist)"
          "$program" --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/foregate
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: programs
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Make the release, and push its image and chart
        env:
          REPOSITORY: ${{ github.repository }}
        run: |
          binaries=()
          for program in programs/*/foregate; do binaries+=(--binary "$program"); done
          scripts/release.sh --tag "$GITHUB_REF_NAME" --repository "$REPOSITORY" --server "$GITHUB_SERVER_URL" \
            --registry ghcr.io "${binaries[@]}" --out dist --push
      - name: Publish the files
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          flags=(--verify-tag --generate-notes)
          if [[ $GITHUB_REF_NAME == *-* ]]; then flags+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${flags[@]}" dist/*
