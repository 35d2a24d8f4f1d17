#!/usr/bin/env bash
# `npm run integ`. With arguments, it is jest on the bed. With none, the test files run side by side, each in namespaces of its own.
set -euo pipefail
cd "$(dirname "$0")/.."

on_the_bed() {
  bash integ/bed/isolate.sh jest --config integ/jest.config.json "$@"
}

if (($#)); then
  on_the_bed "$@"
  exit
fi

one_file() {
  local output status=0
  output=$(on_the_bed --verbose=false --runTestsByPath "$1" 2>&1) || status=1
  if ((status)); then
    printf '%s\n' "$output"
    echo "$1" >>"$failures"
  else
    grep -E '^(PASS|Tests:)' <<<"$output" | paste -s -d ' '
  fi
}

failures=$(mktemp)
trap 'rm -f "$failures"' EXIT
export failures
export -f on_the_bed one_file
# The largest first, so that no long one is left to run alone. The suites wait a good deal, hence one more than there are cores.
# shellcheck disable=SC2016
jest --config integ/jest.config.json --listTests | xargs -d '\n' ls -S | xargs -d '\n' -n 1 -P "${INTEG_JOBS:-$(($(nproc) + 1))}" bash -c 'one_file "$0"'

if [[ -s $failures ]]; then
  printf '\nFailed:\n%s\n' "$(<"$failures")" >&2
  exit 1
fi
