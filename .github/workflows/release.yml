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
        include:
          - { cpu: x86_64, runner: ubuntu-24.04 }
          - { cpu: aarch64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    env:
      TARGET: ${{ matrix.cpu }}-unknown-linux-musl
      BUILT: target/${{ matrix.cpu }}-unknown-linux-musl/release/claude-hooks
      ASSET: claude-hooks-${{ matrix.cpu }}-linux
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install 1.95 --profile minimal --target "$TARGET"
      - run: cargo +1.95 build --release --locked --target "$TARGET"
      - name: Check that it is static and has the tag's version
        run: |
          file "$BUILT" | grep 'statically linked'
          "$BUILT" version | grep -Fw "${GITHUB_REF_NAME#v}"
      - run: cp "$BUILT" "$ASSET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.ASSET }}
          path: ${{ env.ASSET }}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - run: sha256sum claude-hooks-* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes claude-hooks-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
