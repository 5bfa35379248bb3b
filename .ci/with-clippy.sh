#!/usr/bin/env bash
# A RUSTC_WRAPPER that runs clippy on the workspace's crates as it compiles them.
# It needs bash: dash drops variables such as CARGO_BIN_EXE_cargo-paceline.
[ -z "${CARGO_PRIMARY_PACKAGE:-}" ] || exec clippy-driver "$@" -D warnings
exec "$@"
