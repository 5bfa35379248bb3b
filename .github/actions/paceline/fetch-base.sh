#!/usr/bin/env bash
# Fetches what only the base has, and the checkout therefore lacks: its submodules' commits and its
# Git LFS files. The token lasts only as long as this step, so no build or benchmark sees it.
set -uo pipefail

# shellcheck source=/dev/null
source "$(dirname "${BASH_SOURCE[0]}")/credentials.sh"
unset GIT_LFS_SKIP_SMUDGE

is_pointer() {
    [[ -f $1 ]] && head -c 100 "$1" | grep -q '^version https://git-lfs'
}

# Takes a repository's folder and a commit.
fetch() (
    cd "$1" || return
    commit=$2
    if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
        depth=()
        [[ $(git rev-parse --is-shallow-repository) == false ]] || depth=(--depth=1)
        git fetch --quiet --no-tags --no-recurse-submodules ${depth[@]+"${depth[@]}"} origin "$commit" || return
    fi
    # Where the checkout has a pointer, so will the base. Reading one fills git-lfs's store.
    git diff -z --name-only --no-renames --diff-filter=DM --text -G '^oid sha256:' "$commit" HEAD |
        while IFS= read -r -d '' path; do
            is_pointer "$path" || git cat-file blob "$commit:$path" | git lfs smudge -- "$path" >/dev/null
        done
    git ls-tree -r -d -z "$commit" | while IFS=$'\t' read -r -d '' entry path; do
        if [[ $entry == 160000* && -e $path/.git ]]; then
            fetch "$path" "${entry##* }" </dev/null
        fi
    done
)

# A failure is not the end: `compare` tries with the job's own credentials, and names what it lacks.
fetch "$(git rev-parse --show-toplevel)" "$BASE" || true
