#!/usr/bin/env bash
# Installs the package into new apps outside the checkout, then checks them with no network.
set -euo pipefail

# The library is built and unit-tested on its oldest CDK. These apps use a recent one.
CDK=(aws-cdk-lib@2.278.0 constructs@10.8.1)
CFN_LINT=cfn-lint==1.64.0

checkout=$(cd "$(dirname "$0")/../.." && pwd)
APPS=$(mktemp -d)
export APPS
trap 'rm -rf "$APPS"' EXIT

new_app() {
  mkdir "$APPS/$1"
  cd "$APPS/$1"
  echo '{"private": true}' >package.json
  npm install --no-audit --no-fund --prefer-offline --loglevel=error "${CDK[@]}" "$2"
}

# A git URL installs what is committed, and builds it.
(new_app git "git+file://$checkout") &
git_install=$!

cd "$checkout"
npx projen compile
new_app packed "$APPS/$(npm pack --silent --ignore-scripts --pack-destination "$APPS")"

python3 -m venv "$APPS/python"
"$APPS/python/bin/pip" install --quiet --disable-pip-version-check "$CFN_LINT"
wait "$git_install"

cd "$checkout"
bash integ/bed/isolate.sh npx jest --config integ/jest.config.json --testPathIgnorePatterns /node_modules/ --testPathPatterns integ/package/
