# A tag such as v0.1.0 gets a release, with archives where `package.metadata.binstall` says they are.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}

env:
  GH_REPO: ${{ github.repository }}
  TAG: ${{ github.ref_name }}

defaults:
  run:
    shell: bash

jobs:
  draft:
    name: Draft the release
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # to create the release
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - name: Check that cargo-binstall will look here
        run: |
          found=$(cargo metadata --no-deps --format-version 1 |
            jq -r '.packages[] | select(.name == "cargo-paceline") | "\(.repository) v\(.version)"')
          wanted="$GITHUB_SERVER_URL/$GH_REPO $TAG"
          if [[ $found != "$wanted" ]]; then
            echo "::error::cargo-paceline's repository and version are $found; set them to $wanted"
            exit 1
          fi
      - run: gh release create "$TAG" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  build:
    name: Build for ${{ matrix.target }}
    needs: draft
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    permissions:
      contents: write # to add the archive
    strategy:
      matrix:
        include:
          # The oldest image, so that the binary needs the oldest glibc.
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-latest, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          persist-credentials: false
      - run: rustup target add "$TARGET"
      - run: cargo build --locked --release -p cargo-paceline --target "$TARGET"
      - run: .ci/archive.sh "target/$TARGET/release" "$TARGET" "$TAG"
      - run: gh release upload "$TAG" "cargo-paceline-$TARGET-$TAG.tgz" --clobber
        env:
          GH_TOKEN: ${{ github.token }}

  publish:
    name: Publish the release
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write # to take it out of draft
    steps:
      - run: gh release edit "$TAG" --draft=false
        env:
          GH_TOKEN: ${{ github.token }}
