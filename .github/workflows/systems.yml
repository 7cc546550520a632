# Runs the tests and builds the packages on Linux, macOS and Windows.
# A tag such as v0.2.0 also gets a draft release with the packages.
name: Systems

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # A Linux package needs a glibc at least as new as its builder's, so this is an old Ubuntu.
        system: [ubuntu-22.04, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 150
    env:
      PYTHON: python
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - name: Install Rust
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal
          rustup default "$version"
      - name: Install the tools for Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes pkg-config libclang-dev libkrb5-dev
      - name: Install the tools for Windows
        if: runner.os == 'Windows'
        run: |
          choco install nsis --yes --no-progress
          echo 'C:\Program Files (x86)\NSIS' >>"$GITHUB_PATH"
          # The Perl in Git Bash cannot configure OpenSSL for Visual Studio.
          echo 'OPENSSL_SRC_PERL=C:/Strawberry/perl/bin/perl.exe' >>"$GITHUB_ENV"

      - name: Test
        run: cargo test --locked --no-fail-fast --features kerberos

      - name: Package for Linux
        if: runner.os == 'Linux' && github.event_name != 'pull_request'
        run: for kind in deb tarball server; do packaging/linux/package "$kind"; done
      - name: Package for macOS
        if: runner.os == 'macOS' && github.event_name != 'pull_request'
        run: packaging/macos/package
      - name: Package for Windows
        if: runner.os == 'Windows' && github.event_name != 'pull_request'
        run: packaging/windows/package
      - uses: actions/upload-artifact@v4
        if: github.event_name != 'pull_request'
        with:
          name: packages-${{ runner.os }}
          path: |
            target/packages/*.deb
            target/packages/*.tar.gz
            target/packages/*.dmg
            target/packages/*.exe
          if-no-files-found: error

  release:
    if: startsWith(github.ref, 'refs/tags/')
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum hubdeck* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "Hubdeck $GITHUB_REF_NAME" \
            --notes "docs/changelog.md lists the changes." hubdeck* SHA256SUMS
