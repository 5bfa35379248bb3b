#!/usr/bin/env bash
# Regenerates operations.json: the operations that Paceline uses, from GitHub's OpenAPI description
# (the npm package @octokit/openapi, under the LICENSE beside this file). Needs npm and jq.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
tar xzf "$(npm pack --silent @octokit/openapi@24.0.0)" package/LICENSE package/generated/api.github.com.json
cp package/LICENSE "$here/LICENSE"

jq --compact-output '
  . as $spec
  | def resolved: if has("$ref") then .["$ref"] as $name | $spec | getpath($name[2:] | split("/")) else . end;
  # From OpenAPI 3.0 to JSON Schema, without the prose.
  def schema:
    .nullable as $nullable
    | del(.nullable, .title, .description, .example, .format, .default)
    | with_entries(
        if .key == "$ref" then .value |= sub("components/schemas"; "$defs")
        elif .key == "properties" then .value |= map_values(schema)
        elif .key | IN("allOf", "anyOf", "oneOf") then .value |= map(schema)
        elif (.key | IN("items", "additionalProperties")) and (.value | type == "object") then .value |= schema
        else . end)
    | if $nullable then {anyOf: [., {type: "null"}]} else . end;
  def body: resolved | .content["application/json"].schema | if . then schema else null end;
  def with_definitions:
    ([.. | .["$ref"]? | strings | ltrimstr("#/$defs/")] - (.["$defs"] | keys) | unique) as $missing
    | if $missing == [] then .
      else reduce $missing[] as $name (.; .["$defs"][$name] = ($spec.components.schemas[$name] | schema)) | with_definitions
      end;
  {
    operations: [
      .paths | to_entries[] | .key as $path | .value | to_entries[] | .key as $method | .value
      | select(.operationId? | IN($ARGS.positional[]))
      | {
          id: .operationId,
          method: ($method | ascii_upcase),
          path: $path,
          query: [.parameters[]? | resolved | select(.in == "query") | {(.name): (.schema | schema)}] | add,
          request: (.requestBody // {} | body),
          responses: (.responses | map_values(body))
        }
    ],
    "$defs": {}
  } | with_definitions
' package/generated/api.github.com.json --args \
    users/get-authenticated pulls/get pulls/list repos/compare-commits-with-basehead \
    issues/list-comments issues/create-comment issues/update-comment issues/delete-comment \
    git/get-ref git/create-ref git/update-ref git/get-commit git/create-commit git/create-tree \
    >"$here/operations.json"
