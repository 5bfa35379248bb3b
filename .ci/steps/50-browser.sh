#!/usr/bin/env bash
# Lints and type-checks the page's script, then tries its controls in Chromium.
set -euo pipefail

find_browser() {
    command -v chromium-headless-shell || command -v chromium || command -v google-chrome
}

missing=()
find_browser >/dev/null || missing+=(chromium-headless-shell)
command -v npm >/dev/null || missing+=(npm)
if ((${#missing[@]})); then
    as_root=()
    ((EUID == 0)) || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

CHROMIUM=$(find_browser)
REPORTER=$(realpath "${CARGO_TARGET_DIR:-target}/debug/cargo-paceline")
script=$PWD/reporter/src/render/html/page.js
export CHROMIUM REPORTER

cd reporter/tests/render/browser
npm ci --silent --ignore-scripts --no-audit --no-fund
npx --no-install oxlint --deny-warnings --deny suspicious "$script" page.test.mjs
npx --no-install tsc
node --test page.test.mjs
