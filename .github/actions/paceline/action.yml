# Written by `cargo paceline init`. To upgrade it, delete this folder and run that again.
name: Paceline
description: Finds out whether a pull request made the benchmarks slower, and says so on it

inputs:
  stage:
    description: >-
      `measure` builds and compares. `report` joins the shards, comments, and fails if the gate
      does. `record` pushes the records that `measure` made of a push.
    required: true
  history:
    description: With `true`, `measure` records a push for the history, where it would compare it.
    default: "false"
  shard:
    description: Which part of the suite to measure, as I/N.
    default: 1/1
  arguments:
    description: More arguments for `cargo paceline compare`, split at white space.
    default: ""
  id:
    description: Names the artifacts, the cache, the comment and the history. Give each suite its own.
    default: benchmarks
  working-directory:
    description: The cargo workspace, or the folder with paceline.toml.
    default: .
  reporter:
    description: >-
      Where the reporter comes from, if no package depends on `paceline`: a version, a git URL
      followed by `#` and a commit, or the path to a checkout.
    default: ""
  token:
    description: >-
      What `measure` fetches the base's submodules and Git LFS files with, before it builds anything.
      What `report` downloads and posts with, and what `record` pushes with.
    default: ${{ github.token }}

outputs:
  verdict:
    description: After `report`, one of pass, fail and error.
    value: ${{ steps.comment.outputs.verdict }}
  slower:
    description: How many benchmarks and regions are slower.
    value: ${{ steps.comment.outputs.slower }}
  faster:
    description: How many benchmarks and regions are faster.
    value: ${{ steps.comment.outputs.faster }}
  comment-url:
    description: The comment's address, or nothing if none was posted.
    value: ${{ steps.comment.outputs.comment-url }}

runs:
  using: composite
  steps:
    - name: Check the inputs
      shell: bash
      env:
        STAGE: ${{ inputs.stage }}
        ID: ${{ inputs.id }}
        SHARD: ${{ inputs.shard }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" prepare

    # Outside the checkout, so that a fork's artifact cannot replace a file that is run.
    - name: Download the shards
      if: inputs.stage != 'measure'
      uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        pattern: paceline.${{ inputs.id }}.shard-*
        path: ${{ runner.temp }}/paceline/results/shards
        run-id: ${{ github.event.workflow_run.id || github.run_id }}
        github-token: ${{ inputs.token }}

    - name: Check that something was measured
      id: shards
      if: inputs.stage != 'measure'
      shell: bash
      env:
        STAGE: ${{ inputs.stage }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" check_shards

    - name: Fetch what only the base has
      id: fetch
      if: inputs.stage == 'measure'
      shell: bash
      env:
        BASE: ${{ github.event.pull_request && 'HEAD^' || github.event.merge_group.base_sha || github.event.before || 'HEAD' }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/fetch-base.sh"

    - name: Find where the reporter comes from
      id: locate
      if: steps.shards.outputs.missing != 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        STAGE: ${{ inputs.stage }}
        ID: ${{ inputs.id }}
        SHARD: ${{ inputs.shard }}
        REPORTER: ${{ inputs.reporter }}
        BASE: ${{ github.event.pull_request && 'HEAD^' || github.event.merge_group.base_sha || github.event.before || 'HEAD' }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" locate

    - name: Restore the reporter
      id: reporter
      if: steps.shards.outputs.missing != 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/paceline/reporter
        key: ${{ steps.locate.outputs.reporter-key }}

    - name: Install the reporter
      if: steps.shards.outputs.missing != 'true' && steps.reporter.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" install_reporter

    # Now, and not as the job ends: by then a benchmark could have replaced it.
    - name: Save the reporter
      if: steps.shards.outputs.missing != 'true' && steps.reporter.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/paceline/reporter
        key: ${{ steps.locate.outputs.reporter-key }}

    - name: Restore the base's build
      if: inputs.stage == 'measure' && steps.locate.outputs.has-builds != 'true'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.locate.outputs.build-folder }}
        key: ${{ steps.locate.outputs.build-key }}-${{ steps.locate.outputs.base }}
        restore-keys: ${{ steps.locate.outputs.build-key }}-

    - name: Allow profiling
      if: inputs.stage == 'measure' && runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" allow_profiling

    - name: Compare
      if: inputs.stage == 'measure'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SHARD: ${{ inputs.shard }}
        ARGUMENTS: ${{ inputs.arguments }}
        HISTORY: ${{ inputs.history }}
        BEFORE: ${{ github.event.before }}
        PACELINE_HISTORY_ID: ${{ inputs.id }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" measure

    # Never after a pull request's code has run, since that could have altered the base's build.
    - name: Save the build for pull requests
      if: inputs.stage == 'measure' && github.event_name == 'push' && steps.locate.outputs.shard-index == '1'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.locate.outputs.build-folder }}
        key: ${{ steps.locate.outputs.build-key }}-${{ github.sha }}

    - name: Upload the shard
      if: inputs.stage == 'measure'
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: paceline.${{ inputs.id }}.shard-${{ steps.locate.outputs.shard-index }}
        path: ${{ runner.temp }}/paceline/results/shards
        if-no-files-found: error
        overwrite: true

    - name: Push the records
      id: push
      if: inputs.stage == 'record' && steps.shards.outputs.missing != 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PACELINE_HISTORY_ID: ${{ inputs.id }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" push_records

    - name: Join the shards
      if: inputs.stage == 'report' && steps.shards.outputs.missing != 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/steps.sh" join_shards

    - name: Upload the full report
      if: inputs.stage == 'report' && steps.shards.outputs.missing != 'true'
      continue-on-error: true
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: paceline.${{ inputs.id }}.report
        path: ${{ runner.temp }}/paceline/results/report
        overwrite: true

    - name: Comment, and give the verdict
      id: comment
      if: inputs.stage == 'report' && steps.shards.outputs.missing != 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        ID: ${{ inputs.id }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/steps.sh" comment

    - name: Withdraw an earlier result
      id: withdraw
      if: always() && inputs.stage == 'report' && !steps.comment.outputs.comment-url
      continue-on-error: true
      shell: bash
      env:
        ID: ${{ inputs.id }}
        GH_TOKEN: ${{ inputs.token }}
      run: bash "$GITHUB_ACTION_PATH/withdraw.sh"
