#!/usr/bin/env bash
# Runs as process 1 of a container's new mount and PID namespaces: mounts its files, and becomes the command.
set -euo pipefail
fstab=$1
shift

mount --all --no-mtab --fstab "$fstab"

# /proc is still the node's here, so this is the pid that the node can signal.
read -r OUTER_PID _ </proc/self/stat
export OUTER_PID
exec "$@"
