# Written by `cargo paceline init`, and yours to edit. Make "Paceline gate" a required check.
name: Paceline

on:
  pull_request:
    # A label can accept a slowdown. Do not skip jobs for other labels: a skipped check passes.
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
  # Records the history, and caches the base that every pull request is compared with.
  push:
    branches: ["main"]

permissions: {}

concurrency:
  # Each push has a group of its own, so that a newer one neither cancels nor replaces its record.
  group: ${{ github.workflow }}-${{ github.event_name == 'push' && github.sha || github.ref }}
  # A label waits for the run that is measuring, whose gate reads the labels afresh.
  cancel-in-progress: ${{ github.event.action != 'labeled' && github.event.action != 'unlabeled' }}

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
          # Brings the tags, the history's branch, and the commits that the base's submodules are at.
          fetch-depth: 0
          lfs: false
          submodules: recursive
          persist-credentials: false
      # Install whatever the benchmarks need here, and the credentials for private dependencies.
      - uses: ./.github/actions/paceline
        with:
          stage: measure
          history: true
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
        # Only a reporter in a submodule needs one, so a private or missing one must not stop the job.
        continue-on-error: true
        with:
          submodules: recursive
          persist-credentials: false
      - uses: ./.github/actions/paceline
        with:
          stage: report
          working-directory: "."

  record:
    name: Paceline record
    needs: measure
    # Also when a shard failed, so that the others' records are kept.
    if: always() && github.event_name == 'push'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      actions: read # to download the records
      contents: write # to push them to the branch paceline-history
    steps:
      - uses: actions/checkout@9c091bb21b7c1c1d1991bb908d89e4e9dddfe3e0 # v7.0.0
        # Only a reporter in a submodule needs one, so a private or missing one must not stop the job.
        continue-on-error: true
        with:
          submodules: recursive
          persist-credentials: false
      - uses: ./.github/actions/paceline
        with:
          stage: record
          working-directory: "."
