#!/usr/bin/env bash
# Installs the last commit as users would, from git and from `cargo package`, and gates a project with each.
# It reuses what the tests have built.
set -euo pipefail
cd "$(dirname "$0")/../.."

checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_INCREMENTAL=0 PACELINE_CACHE_DIR=$scratch/cache
export GIT_AUTHOR_NAME=ci GIT_AUTHOR_EMAIL=ci@example.invalid
export GIT_COMMITTER_NAME=ci GIT_COMMITTER_EMAIL=ci@example.invalid

# Unoptimised, and with the workspace's own profile, so that most dependencies are built already.
install() {
    cargo install --quiet --locked --debug --target-dir "$checkout/target" \
        --config 'profile.dev.debug="line-tables-only"' --config 'profile.dev.package."*".debug=false' "$@"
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

# Takes the folder that the reporter is installed in, and how `init` must name the harness.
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

    git switch --quiet --create adopt
    cargo paceline init
    grep --fixed-strings "$2" Cargo.toml
    expect "0 unchanged"
    set_cost 1100
    expect "1 slower"
)

commit=$(git rev-parse HEAD)
install --root "$scratch/git" --git "file://$checkout" --rev "$commit" cargo-paceline
gate "$scratch/git" "rev = \"$commit\""

# The patches stand in for crates.io, for everything below this folder.
packages=$scratch/packages
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
mkdir -p "$packages/.cargo"
cargo package --quiet --locked --no-verify --allow-dirty -p paceline-probe -p paceline -p cargo-paceline
for crate in paceline-probe paceline cargo-paceline; do
    tar -xf "target/package/$crate-$version.crate" -C "$packages"
    ls "$packages/$crate-$version"/{README.md,LICENSE-MIT,LICENSE-APACHE} >/dev/null
done
for crate in paceline-probe paceline; do
    echo "patch.crates-io.$crate.path = '$packages/$crate-$version'"
done >"$packages/.cargo/config.toml"
cd "$packages/cargo-paceline-$version"
cargo update --quiet paceline-probe
install --root "$packages" --path .
gate "$packages" "version = \"${version%.*}\""
