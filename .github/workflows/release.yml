# On a version tag: builds a wheel and an archive for each platform, tries each, and drafts a release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: sqlward-${{ matrix.target }}
      PROGRAM: sqlward${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      # On Linux this builds in a manylinux container, so that the program runs on older systems too.
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          rust-toolchain: stable
          args: --release --out wheels
      - name: Install the wheel, and run the demo
        run: |
          mkdir "$NAME"
          PIPX_BIN_DIR="$RUNNER_TEMP/bin" pipx install wheels/*.whl
          cp -L "$RUNNER_TEMP/bin/$PROGRAM" "$NAME"
          "$NAME/$PROGRAM" demo
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test "$("$NAME/$PROGRAM" --version)" = "sqlward ${GITHUB_REF_NAME#v}"
      - name: Make the archive
        run: |
          mkdir dist "$NAME/completions"
          "$NAME/$PROGRAM" man --out "$NAME/man1"
          for shell in bash zsh fish powershell; do
            "$NAME/$PROGRAM" completions "$shell" >"$NAME/completions/sqlward.$shell"
          done
          cp -R LICENSE README.md CHANGELOG.md docs packaging/sqlward.service "$NAME"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum sqlward-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes sqlward-* SHA256SUMS
