#!/usr/bin/env bash
# Runs the integ-runner apps of this folder. See docs/contributing/aws-tests.md.
set -euo pipefail
cd "$(dirname "$0")/../.."

# A snapshot holds no assets, so it cannot be deployed as the first half of an update.
runner=(integ-runner --directory integ/aws --test-regex '^integ\..*\.ts$' --app 'tsx --tsconfig tsconfig.dev.json {filePath}'
  --disable-update-workflow --max-workers 2)
export CDK_DISABLE_CLI_TELEMETRY=true AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED=true

# The runner asks STS for the default account whenever it finds credentials.
offline() {
  unset AWS_PROFILE AWS_SESSION_TOKEN
  export AWS_EC2_METADATA_DISABLED=true AWS_ACCESS_KEY_ID=none AWS_SECRET_ACCESS_KEY=none AWS_ENDPOINT_URL=http://127.0.0.1:1 AWS_REGION=us-east-1
}

case ${1:-} in
  '')
    offline
    exec "${runner[@]}" --parallel-regions us-east-1
    ;;
  --update)
    offline
    exec "${runner[@]}" --parallel-regions us-east-1 --update-on-failed --dry-run
    ;;
  --deploy)
    exec "${runner[@]}" --parallel-regions "${AWS_REGION:?Set it to a region that cdk bootstrap has prepared}" --force "${@:2}"
    ;;
  *)
    echo "There is no option '$1'. Give none to compare the snapshots, --update to rewrite them, or --deploy [APP] to use your AWS account." >&2
    exit 2
    ;;
esac
