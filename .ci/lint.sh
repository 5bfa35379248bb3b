#!/usr/bin/env bash
# Formatting, lints and documentation, for the Rust and the C.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo fmt --all --check
cargo clippy --workspace --all-targets --locked -- -D warnings
# The example is a workspace of its own. It also shows that the probe builds without its features.
cargo fmt --manifest-path examples/stages/Cargo.toml --check
cargo clippy --manifest-path examples/stages/Cargo.toml --target-dir "${CARGO_TARGET_DIR:-target}" -p stages -p paceline-probe -- -D warnings
cc -fsyntax-only -Wall -Wextra -Werror -DVALIDATE examples/c/checksum.c
mpicc -fsyntax-only -Wall -Wextra -Werror examples/mpi/barrier.c
RUSTDOCFLAGS="-D warnings" cargo doc --workspace --no-deps --locked
