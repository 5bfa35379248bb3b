#!/usr/bin/env bash
# Installs the last commit as users would, from git and from `cargo package`, and gates an unedited project with each.
# It reuses what the tests have built.
set -euo pipefail
cd "$(dirname "$0")/../.."

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The projects below have nothing to do with the pull request that started this job.
unset GITHUB_EVENT_NAME GITHUB_EVENT_PATH
export CARGO_INCREMENTAL=0 PACELINE_CACHE_DIR=$scratch/cache
export GIT_AUTHOR_NAME=ci GIT_AUTHOR_EMAIL=ci@example.invalid
export GIT_COMMITTER_NAME=ci GIT_COMMITTER_EMAIL=ci@example.invalid

# Unoptimised, and with the workspace's own profile, so that most dependencies are built already.
profile=(--config 'profile.dev.debug="line-tables-only"' --config 'profile.dev.package."*".debug=false')
install() {
    cargo install --quiet --locked --debug --target-dir "$checkout/target" "${profile[@]}" "$@"
}

# The benchmark reports its own time, so that the verdict does not depend on this machine.
set_cost() {
    cat >benches/work.rs <<RUST
fn work(c: &mut criterion::Criterion) {
    c.bench_function("work", |b| b.iter_custom(|n| std::time::Duration::from_nanos(n * $1)));
}
criterion::criterion_group!(benches, work);
criterion::criterion_main!(benches);
RUST
}

expect() {
    local code=0
    cargo paceline compare --format json >"$scratch/comparison.json" || code=$?
    local found
    found="$code $(jq -r '.benchmarks[].verdict' "$scratch/comparison.json")"
    [[ $found == "$1" ]] || {
        echo "expected the exit code and verdict '$1', and got '$found'" >&2
        exit 1
    }
}

# Takes all that `git status` may show, ignored files included.
expect_changes() {
    local found
    found=$(git status --porcelain --ignored)
    [[ $found == "$1" ]] || {
        echo "expected the changes '$1', and got '$found'" >&2
        exit 1
    }
}

# Takes the folder that the reporter is installed in, and how `init` must name Paceline: in the
# workflows without an edit, and in the manifest with one.
gate() (
    # The tests have built the harness's dependencies in this folder.
    export PATH=$1/bin:$PATH CARGO_TARGET_DIR="$checkout/target/tmp/my projéts"
    mkdir -p "$1/project/benches"
    cd "$1/project"
    git init --quiet --initial-branch main
    cat >Cargo.toml <<'TOML'
[package]
name = "outside"
edition = "2021"
[dev-dependencies]
criterion = { version = "0.5", default-features = false }
[[bench]]
name = "work"
harness = false
TOML
    printf '[build]\nprofile = "dev"\n[hotspots]\ncallgrind = false\n' >paceline.toml
    set_cost 1000
    git add . && git commit --quiet --message base

    git switch --quiet --create change
    git commit --quiet --allow-empty --message same
    expect "0 unchanged"
    expect_changes ""
    set_cost 1100
    expect "1 slower"
    expect_changes " M benches/work.rs"
    git restore benches

    cargo paceline init --no-edit
    expect_changes "?? .github/"
    grep --fixed-strings "reporter: \"$2\"" .github/workflows/paceline.yml
    cargo paceline init
    grep --fixed-strings "$3" Cargo.toml
)

commit=$(git rev-parse HEAD)
install --root "$scratch/git" --git "file://$checkout" --rev "$commit" cargo-paceline
gate "$scratch/git" "file://$checkout#$commit" "rev = \"$commit\"" &
# The next installation leaves a core free for most of its time.
gating=$!

# The patches stand in for crates.io, for everything below this folder.
packages=$scratch/packages
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
mkdir -p "$packages/.cargo"
libraries=(paceline-{model,host,worker,profile,criterion,divan,libtest,bencher,probe})
crates=("${libraries[@]}" paceline cargo-paceline)
cargo package --quiet --locked --no-verify --allow-dirty "${crates[@]/#/--package=}"
for crate in "${crates[@]}"; do
    tar -xf "target/package/$crate-$version.crate" -C "$packages"
    ls "$packages/$crate-$version"/{README.md,LICENSE-MIT,LICENSE-APACHE} >/dev/null
done
for crate in "${libraries[@]}" paceline; do
    echo "patch.crates-io.$crate.path = '$packages/$crate-$version'"
done >"$packages/.cargo/config.toml"
cd "$packages/cargo-paceline-$version"
cargo update --quiet "${libraries[@]}"
install --root "$packages" --path .
# No unedited project builds the packaged `paceline`, so this does, in the same profile.
cd "$packages/paceline-$version"
cargo update --quiet --workspace
cargo build --quiet --target-dir "$checkout/target" "${profile[@]}"
# An installed reporter has only what it embeds.
cd "$packages"
rm -r .cargo "${crates[@]/%/-$version}"
wait "$gating"
gate "$packages" "$version" "version = \"${version%.*}\""
