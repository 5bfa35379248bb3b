#!/usr/bin/env bash
# The steps of action.yml, one function each. Inputs arrive in the environment, never as code.
set -euo pipefail

scratch=$RUNNER_TEMP/paceline
metadata=$scratch/metadata.json
results=$scratch/results
paceline=$scratch/reporter/bin/cargo-paceline
oldest_rust=1.89
# A push of more commits than this gets one record that spans them, so that its job ends in time.
most_commits=5
rust=()

fail() {
    echo "::error title=Paceline::$1"
    exit 2
}

digest() {
    git hash-object --stdin
}

harness() {
    jq -r "first(.packages[] | select(.name == \"paceline\")) | .$1 // empty" "$metadata"
}

# Paceline's own checkout, when the harness is a path dependency.
checkout() {
    dirname "$(dirname "$(harness manifest_path)")"
}

# Changes whenever the reporter has to be built again.
reporter_identity() {
    if [[ -n $(harness source) ]]; then
        harness source
        harness version
    else
        (cd "$(checkout)" && find Cargo.* harness reporter -type f | sort | git hash-object --stdin-paths)
    fi
}

# Takes a command that runs rustc.
is_recent() {
    local minor
    minor=$("$@" -vV | sed -n 's/^release: 1[.]\([0-9]*\).*/\1/p')
    ((${minor:-0} >= ${oldest_rust#1.}))
}

# Sets `rust` to what goes before cargo or rustc: nothing, unless the project's Rust is too old.
choose_rust() {
    rust=()
    is_recent rustc && return
    command -v rustup >/dev/null || fail "Paceline needs Rust $oldest_rust, or rustup to install it with"
    rust=(rustup run stable)
    is_recent "${rust[@]}" rustc 2>/dev/null || rustup toolchain install stable --profile minimal --no-self-update
}

# Every package that the workspace uses. Cargo may write the lock file, so that is put back.
resolve() {
    local lock=$1/Cargo.lock kept=$scratch/Cargo.lock status=0
    rm -f "$kept"
    [[ ! -f $lock ]] || cp "$lock" "$kept" || return
    cargo metadata --format-version 1 --all-features --filter-platform "$(rustc -vV | sed -n 's/^host: //p')" ||
        status=$?
    if [[ -f $kept ]]; then cp "$kept" "$lock"; else rm -f "$lock"; fi
    return "$status"
}

# The workspace without its dependencies, which takes neither the network nor credentials.
describe_members() {
    if [[ -f Cargo.toml || ! -f paceline.toml ]]; then
        cargo metadata --format-version 1 --no-deps && return
        # A private registry may be named only in the job that measures.
        [[ $STAGE != measure ]] || return 1
    fi
    jq -n --arg root "$PWD" '{packages: [], workspace_root: $root, target_directory: ($root + "/target")}'
}

# Takes a lock file. A path dependency has no source there, and is left out.
locked_harness() {
    [[ -f $1 ]] || return 0
    jq -Rs 'capture("\\[package]]\\s+name = \"(?<name>paceline)\"\\s+version = \"(?<version>.+)\"\\s+source = \"(?<source>.+)\"")' "$1"
}

# Takes the dependency on the harness, and resolves it in a package that has no other.
resolve_alone() {
    local package=$scratch/alone source url query keys
    source=$(jq -r .source <<<"$1")
    url=${source#git+}
    query=${url#*[?]}
    case $source in
    git+*[?]*) keys="git = '${url%%[?]*}', ${query%%=*} = '$(query=${query#*=} && printf %b "${query//%/\\x}")'" ;;
    git+*) keys="git = '$url'" ;;
    */crates.io-index) keys="" ;;
    *) keys="registry-index = '${source#registry+}'" ;;
    esac
    mkdir -p "$package"
    printf '%s\n' "package = { name = 'alone', version = '0.0.0' }" "lib.path = 'lib.rs'" "workspace = {}" \
        "dependencies.paceline = { version = $(jq .req <<<"$1")${keys:+, $keys} }" >"$package/Cargo.toml"
    cargo generate-lockfile --manifest-path "$package/Cargo.toml" && locked_harness "$package/Cargo.lock"
}

# Takes the members, and gives the `paceline` package that they use, if any. The job that reports
# has no credentials for private dependencies, so the workspace is resolved only as a last resort.
find_harness() {
    local root dependency locked resolved
    root=$(jq -r .workspace_root <<<"$1")
    dependency=$(jq 'first(.packages[].dependencies[] | select(.name == "paceline"))' <<<"$1")
    locked=$(locked_harness "$root/Cargo.lock")
    if [[ -n $(jq '.path // empty' <<<"$dependency") ]]; then
        jq '{name, version: .req, manifest_path: (.path + "/Cargo.toml")}' <<<"$dependency"
    elif [[ -n $locked || -z $dependency ]]; then
        echo "$locked"
    elif resolved=$(resolve "$root"); then
        jq '.packages[] | select(.name == "paceline")' <<<"$resolved"
    else
        resolve_alone "$dependency"
    fi
}

describe_project() {
    local members harness
    members=$(describe_members)
    harness=$(find_harness "$members")
    jq --slurp '.[1:] as $harness | .[0] | .packages += $harness' <<<"$members$harness"
}

# Adds the `reporter` input to the packages, as the last `paceline` among them.
add_input() {
    jq --arg from "${REPORTER:-}" '.packages += [$from | select(. != "") | {name: "paceline", version: .} +
        if contains("#") then {source: ("git+" + .)}
        elif test("^[0-9]+[.][0-9]+[.][0-9]+") then {source: "/crates.io-index"}
        else {manifest_path: (. + "/harness/Cargo.toml")} end]'
}

prepare() {
    [[ $STAGE =~ ^(measure|report|record)$ ]] || fail "stage must be measure, report or record"
    [[ $ID =~ ^[A-Za-z0-9_-]+$ ]] || fail "id may hold only letters, digits, - and _"
    [[ $SHARD =~ ^[0-9]+/[0-9]+$ ]] || fail "shard must be I/N, such as 1/4"
    rm -rf "$results"
    mkdir -p "$results/shards" "$results/report"
}

# Comes before the reporter is built, so that a run that was cancelled ends at once.
check_shards() {
    [[ -z $(find "$results/shards" -type f -name '*.json') ]] || return 0
    echo "missing=true" >>"$GITHUB_OUTPUT"
    # The run that measured is the gate, and has failed already.
    [[ $GITHUB_EVENT_NAME == workflow_run || ${STAGE:-} == record ]] || fail "there is no result, since the measuring job failed or was cancelled"
}

locate() {
    describe_project | add_input >"$metadata"
    [[ -n $(harness version) ]] || fail "no package here depends on paceline; set the reporter input, as cargo paceline init does"

    # The reporter builds the benchmarks with this Rust too, even when it comes from the cache.
    [[ $STAGE != measure ]] || choose_rust

    local platform=$RUNNER_OS-$RUNNER_ARCH-${ImageOS:-self-hosted} reporter toolchain builds
    reporter=$(reporter_identity | digest)
    toolchain=$(${rust[@]+"${rust[@]}"} rustc -vV | digest)
    builds=$(jq -r .target_directory "$metadata")/paceline/build
    {
        echo "reporter-key=paceline-reporter-$platform-$reporter"
        echo "build-key=paceline-build-$ID-$platform-$toolchain"
        echo "base=$(git rev-parse --verify --quiet "${BASE:-HEAD}" 2>/dev/null)"
        echo "build-folder=$builds"
        # A runner that keeps its target folder uses that: a mix of two caches could be stale.
        if [[ -d $builds ]]; then echo "has-builds=true"; fi
        echo "shard-index=${SHARD%/*}"
    } >>"$GITHUB_OUTPUT"
}

install_reporter() {
    local source url from
    source=$(harness source)
    url=${source#git+}
    case $source in
    "") from=(--path "$(checkout)/reporter") ;;
    git+*) from=(cargo-paceline --git "${url%%[?#]*}" --rev "${source##*#}") ;;
    */crates.io-index) from=(cargo-paceline --version "=$(harness version)") ;;
    *) from=(cargo-paceline --version "=$(harness version)" --index "${source#registry+}") ;;
    esac
    choose_rust
    CARGO_TARGET_DIR=$scratch/build ${rust[@]+"${rust[@]}"} cargo install --locked --root "$scratch/reporter" "${from[@]}"
}

# Without these the verdict is the same, but it may not name the function.
allow_profiling() {
    sudo sysctl kernel.perf_event_paranoid=1 ||
        echo "::warning title=Paceline::cannot allow perf_event_open, so there are no sampled hotspots"
    command -v valgrind ||
        { sudo apt-get update -qq && sudo apt-get install -qq --no-install-recommends valgrind; } ||
        echo "::warning title=Paceline::cannot install Valgrind, so there may be no instruction counts"
}

# The commits of this push. After a forced or a first push, that is its last one.
pushed_commits() {
    if git merge-base --is-ancestor "${BEFORE:-}" HEAD 2>/dev/null &&
        (($(git rev-list --first-parent --count "$BEFORE..HEAD") <= most_commits)); then
        echo "$BEFORE..HEAD"
    else
        echo HEAD
    fi
}

# Succeeds whenever there is a result. The verdict waits for every shard, and for the labels.
measure() {
    local flags job=(compare) result resume=paceline-$RANDOM$RANDOM$RANDOM$RANDOM
    read -ra flags <<<"${ARGUMENTS//$'\n'/ }"
    result=$(jq -r .target_directory "$metadata")/paceline/comparison.json
    if [[ $GITHUB_EVENT_NAME == push && ${HISTORY:-} == true ]]; then
        result=$scratch/records.json
        job=(history record "$(pushed_commits)" --output "$result")
    fi
    rm -f "$result"
    # One for each side, which keeps the cache small.
    export PACELINE_CACHE_BUILDS=${PACELINE_CACHE_BUILDS:-2}
    # Benchmarks' names and output are not commands to the runner.
    echo "::stop-commands::$resume"
    "$paceline" "${job[@]}" --shard "$SHARD" ${flags[@]+"${flags[@]}"} 2>&1 || true
    echo "::$resume::"
    [[ -f $result ]] || fail "nothing was measured; the log of this step says why"
    cp "$result" "$results/shards/shard-${SHARD%/*}.json"
}

# Takes no code from the job that measured, and builds and runs none of the project's.
push_records() {
    local files=() file
    while IFS= read -r -d '' file; do
        files+=("$file")
    done < <(find "$results/shards" -type f -name '*.json' -print0)
    # shellcheck source=/dev/null
    source "$(dirname "${BASH_SOURCE[0]}")/credentials.sh"
    "$paceline" history push "${files[@]}"
}

join_shards() {
    local shards=() file joined=$results/report/comparison.json
    while IFS= read -r -d '' file; do
        shards+=("$file")
    done < <(find "$results/shards" -type f -name '*.json' -print0)
    if [[ $GITHUB_EVENT_NAME == workflow_run ]] && (($(cat "${shards[@]}" | wc -c) > 64 << 20)); then
        fail "the shards are larger than the 64 MiB that is taken from another run"
    fi
    "$paceline" merge "${shards[@]}" --output "$joined" >/dev/null || true
    [[ -f $joined ]] || fail "the shards do not make up one comparison; the log of this step says why"
    "$paceline" show "$joined" --format html >"$results/report/report.html" ||
        echo "::warning title=Paceline::cannot draw the full report"
}

comment() {
    local status=0
    "$paceline" comment "$results/report/comparison.json" --id "$ID" || status=$?
    # The run that measured is the gate. This one only carries its result.
    if [[ $GITHUB_EVENT_NAME == workflow_run && $status == 1 ]]; then
        status=0
    fi
    return "$status"
}

"$1"
