# Written by `cargo paceline init`, and yours to edit. Make "Paceline gate" a required check.
name: Paceline

on:
  pull_request:
    # A label can accept a slowdown. Do not skip jobs for other labels: a skipped check passes.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  # Fills the caches that every pull request starts from.
  push:
    branches: ["main"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  measure:
    name: Paceline measure
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        # For a large suite, count further: [1, 2, 3, 4].
        shard: [1]
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          # A pull request's base is the first parent. A queue's or a push's can be further back.
          fetch-depth: ${{ github.event_name == 'pull_request' && 2 || 0 }}
          submodules: recursive
          persist-credentials: false
      # Install whatever the benchmarks need here.
      - uses: ./.github/actions/paceline
        with:
          stage: measure
          shard: ${{ matrix.shard }}/${{ strategy.job-total }}
          working-directory: "."

  gate:
    name: Paceline gate
    needs: measure
    # Also when measuring failed or was cancelled, since a skipped check passes.
    if: always() && github.event_name != 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # to download the shards
      contents: write # to commit the charts; with `read`, the comment has none
      pull-requests: write # to comment
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        with:
          submodules: recursive
          persist-credentials: false
      - uses: ./.github/actions/paceline
        with:
          stage: report
          working-directory: "."
