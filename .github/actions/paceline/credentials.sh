#!/usr/bin/env bash
# Sourced by the steps that give git the token. It stays in their environment, and reaches no file.

# As actions/checkout has them while it runs.
server=${GITHUB_SERVER_URL%/}
credentials=$(printf 'x-access-token:%s' "$GH_TOKEN" | base64 | tr -d '\r\n')
echo "::add-mask::$credentials"
settings=${GIT_CONFIG_COUNT:-0}
configure() {
    export "GIT_CONFIG_KEY_$settings=$1" "GIT_CONFIG_VALUE_$settings=$2"
    export GIT_CONFIG_COUNT=$((++settings))
}
configure "http.$server/.extraheader" "AUTHORIZATION: basic $credentials"
configure "url.$server/.insteadOf" "git@${server#*://}:"
export GIT_TERMINAL_PROMPT=0
