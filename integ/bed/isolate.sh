#!/usr/bin/env bash
# Runs a command in network, mount and PID namespaces of its own: loopback is up, there is no route out,
# and whatever the command leaves running ends with it. Without root, a user namespace makes the caller root inside.
set -euo pipefail

fail() {
  echo "isolate.sh: $1" >&2
  exit 125
}

# Runs a command to its end, hands each signal to the function named first, and exits as the command did.
supervise() {
  local deliver=$1 signal status
  shift
  # A shell gives a background command /dev/null for input and makes it ignore INT and QUIT. Undo both.
  env --default-signal=INT,QUIT "$@" <&0 &
  child=$!
  for signal in HUP INT QUIT TERM USR1 USR2; do
    # shellcheck disable=SC2064
    trap "interrupted=1; $deliver $signal 2>/dev/null || true" "$signal"
  done
  while :; do
    interrupted=0 status=0
    wait "$child" || status=$?
    ((interrupted)) || exit "$status"
  done
}

to_child() {
  kill -s "$1" "$child"
}

# unshare does not pass signals on, so they go straight to the process that it started.
to_grandchild() {
  local init
  init=$(grep -ls "^PPid:[[:space:]]*$child\$" /proc/[0-9]*/status | cut -d/ -f3) || true
  if [[ -n $init ]]; then kill -s "$1" "$init"; else kill -s KILL "$child"; fi
}

(($#)) || fail 'usage: isolate.sh COMMAND [ARGUMENT...]'
[[ $(uname -s) == Linux ]] || fail "the test bed needs Linux namespaces, and this is $(uname -s). Use a Linux virtual machine."
PATH=$PATH:/usr/sbin:/sbin
network=$(readlink /proc/self/ns/net)

if [[ ${BED_NETWORK_NAMESPACE:-} == "$network" ]]; then
  exec "$@"
fi

if [[ $1 == --as-init && $$ == 1 ]]; then
  shift
  ip link set lo up || fail 'cannot bring up loopback in the new network namespace.'
  export BED_NETWORK_NAMESPACE=$network
  supervise to_child "$@"
fi

for need in unshare:util-linux setpriv:util-linux ip:iproute2; do
  command -v "${need%:*}" >/dev/null || fail "${need%:*} is not on PATH. Install the package ${need#*:}."
done

namespaces=(--net --mount --pid --fork --kill-child --mount-proc)
if ! unshare "${namespaces[@]}" true 2>/dev/null; then
  namespaces+=(--user --map-root-user)
  reason=$(unshare "${namespaces[@]}" true 2>&1) || fail "cannot create namespaces ($reason). Run as root (in a container: with --privileged), \
or allow user namespaces: see the sysctls user.max_user_namespaces and, on Ubuntu, kernel.apparmor_restrict_unprivileged_userns."
fi

supervise to_grandchild setpriv --pdeathsig KILL unshare "${namespaces[@]}" bash "${BASH_SOURCE[0]}" --as-init "$@"
