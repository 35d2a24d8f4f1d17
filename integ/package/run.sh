#!/usr/bin/env bash
# Installs the packages into new apps outside the checkout, then checks what they synthesize with no network.
# Usage: run.sh [npm] [python] [java] [go]. The default is npm and python. `projen contents` must have run.
set -euo pipefail

# The library is built and unit-tested on its oldest CDK. The npm apps use a recent one.
RECENT_CDK=(aws-cdk-lib@2.278.0 constructs@10.8.1)
CFN_LINT=cfn-lint==1.64.0
GO_MODULE=github.com/cdk-eks-access/cdk-eks-access-go/cdkeksaccess

checkout=$(cd "$(dirname "$0")/../.." && pwd)
cd "$checkout"
# The other apps use the checkout's CDK, so that their templates can equal those of the TypeScript example.
cdk_version=$(node --print "require('aws-cdk-lib/package.json').version")

npm_app() {
  mkdir "$APPS/$1"
  echo '{"private": true}' >"$APPS/$1/package.json"
  (cd "$APPS/$1" && npm install --no-audit --no-fund --prefer-offline --loglevel=error "${RECENT_CDK[@]}" "$2")
}

pip_install() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile "${@:2}"
}

# Builds a language's package afresh, and enters a copy of its example.
enter_example() {
  rm -rf "dist/$1"
  npx projen "package:$1"
  git ls-files -z --cached --others --exclude-standard "examples/$1" examples/web | tar --null -T - -c | tar -x -C "$APPS" --strip-components=1
  cd "$APPS/$1"
}

install_npm() {
  PACKAGE=$APPS/$(npm pack --silent --ignore-scripts --pack-destination "$APPS")
  npm_app packed "$PACKAGE"
  PACKAGE=$PACKAGE CDK_NOTICES=false CDK_DISABLE_CLI_TELEMETRY=true CDK_DISABLE_VERSION_CHECK=true npm_config_prefer_offline=true \
    npx tsx integ/package/getting-started.ts "$APPS"
  pip_install "$APPS/cfn-lint" "$CFN_LINT"
}

install_python() {
  enter_example python
  pip_install .venv "$checkout"/dist/python/*.whl "aws-cdk-lib==$cdk_version"
}

install_java() {
  enter_example java
  # A repository of its own, since Maven would keep an earlier build of the same version for good.
  mkdir .mvn
  echo "--batch-mode -Dmaven.repo.local=$APPS/maven" >.mvn/maven.config
  cp -r "$checkout/dist/java" "$APPS/maven"
  # This fetches all that the app and the plugin need, for the offline run.
  CDK_OUTDIR=$APPS/first-run mvn --quiet compile exec:java
  echo --offline >>.mvn/maven.config
}

install_go() {
  enter_example go
  cp -r "$checkout/dist/go/cdkeksaccess" "$APPS/cdkeksaccess"
  go mod init example
  go mod edit -replace "$GO_MODULE=../cdkeksaccess" -require "github.com/aws/aws-cdk-go/awscdk/v2@v$cdk_version"
  go mod tidy
  go vet .
  go build -o /dev/null .
}

(($#)) || set -- npm python
for kind; do
  if [[ ! $kind =~ ^(npm|python|java|go)$ ]]; then
    echo "There is no package '$kind' to check. Name any of: npm, python, java, go." >&2
    exit 2
  fi
done

APPS=$(mktemp -d)
export APPS
trap 'wait; rm -rf "$APPS"' EXIT

git_install=
if [[ " $* " == *' npm '* ]]; then
  # A git URL installs what is committed, and builds it. That takes longest, so it runs beside the rest.
  npm_app git "git+file://$checkout" &
  git_install=$!
fi

suites=(integ/package/deploy.test.ts)
for kind; do
  echo "Installing the $kind package (at $SECONDS s)"
  ("install_$kind")
  if [[ $kind == npm ]]; then suites+=(integ/package/{npm,getting-started}.test.ts); else suites+=(integ/package/languages.test.ts); fi
done
[[ -z $git_install ]] || wait "$git_install"

if [[ " $* " == *' npm '* ]]; then
  echo "Running the constructs' unit tests on ${RECENT_CDK[0]} (at $SECONDS s)"
  bash integ/bed/isolate.sh npx jest --config integ/package/recent-cdk.jest.cjs --maxWorkers=2
fi

echo "Checking the apps (at $SECONDS s)"
# The deployments wait a good deal, hence one worker more than there are cores. Each sandbox has namespaces of its own.
PACKAGES="$*" bash integ/bed/isolate.sh npx jest --config integ/jest.config.json --maxWorkers=3 --testPathIgnorePatterns /node_modules/ \
  --testPathPatterns "${suites[@]}"
