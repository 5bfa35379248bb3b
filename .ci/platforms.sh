#!/usr/bin/env bash
# Type-checks the published crates for macOS and Windows, on the oldest Rust that they support.
# It is not a step of `run`, which has no time for two more builds.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
crates=(cargo-paceline paceline paceline-{model,host,worker,profile,criterion,divan,libtest,bencher,probe})
targets=(x86_64-apple-darwin x86_64-pc-windows-msvc)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}/platforms
toolchain=$CARGO_TARGET_DIR/rust-$version

if [[ ! -x $toolchain/bin/cargo ]]; then
    installer=$(command -v micromamba || command -v conda) || {
        echo "install micromamba or conda, to get Rust $version for other platforms" >&2
        exit 1
    }
    packages=(rust "${targets[@]/#/rust-std-}")
    "$installer" create --quiet --yes --prefix "$toolchain" --override-channels --channel conda-forge \
        "${packages[@]/%/=$version}"
fi

# Nothing is linked, so the C code of dependencies need not be compiled, and its archives can be empty.
cat >"$toolchain/empty-ar" <<'SCRIPT'
#!/bin/sh
for word; do case $word in *.a) : >"${word#-out:}" ;; esac; done
SCRIPT
chmod +x "$toolchain/empty-ar"
PATH=$toolchain/bin:$PATH TARGET_CC=true TARGET_AR=$toolchain/empty-ar RUSTFLAGS="-D warnings" \
    cargo check --locked "${crates[@]/#/--package=}" "${targets[@]/#/--target=}"
