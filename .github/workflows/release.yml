# A tag such as v0.1.0 makes a release with the binaries that the Action downloads.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # The oldest Ubuntu, so that the binaries need no newer C library than Debian 12 has.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal
      - run: cargo +1.95 build --locked --release
      - name: Check that the tag is the version, and that the binary reviews
        run: |
          test "v$(target/release/bugjury --version | cut -d ' ' -f 2)" = "$GITHUB_REF_NAME"
          target/release/bugjury review --rules-only --patch examples/shop.patch
      - run: tar -czf "bugjury-$RUNNER_OS-$RUNNER_ARCH.tar.gz" LICENSE -C target/release bugjury
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          path: bugjury-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum bugjury-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --notes "See CHANGELOG.md." bugjury-*.tar.gz SHA256SUMS
