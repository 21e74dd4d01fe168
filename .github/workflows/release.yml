# A tag such as v0.1.0 makes a draft release, with an archive for each platform.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  archive:
    strategy:
      matrix:
        # The oldest Linux, since a program needs the C library that it was built with, or a newer one.
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Pack, and unpack outside the checkout
        run: |
          archive=$(scripts/release)
          tar -xzf "$archive" -C "$RUNNER_TEMP" --strip-components 1
          test "$("$RUNNER_TEMP/bin/fixseal" --version)" = "fixseal ${GITHUB_REF_NAME#v}"
      # The macOS runners have no Docker.
      - if: runner.os == 'Linux'
        run: cd "$RUNNER_TEMP" && bin/fixseal demo
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.os }}
          path: target/dist/

  draft:
    needs: archive
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.tar.gz* --draft --verify-tag --repo "$GITHUB_REPOSITORY" --notes ""
        env:
          GH_TOKEN: ${{ github.token }}
