#!/usr/bin/env bash
# Runs in a pod's new network and UTS namespaces: joins them to the node's bridge, then holds them open until its input closes.
set -euo pipefail
bridge=$1 port=$2 address=$3 gateway=$4 name=$5
shift 5

ip -batch - <<BATCH
link set lo up
link add name eth0 type veth peer name $port netns $PPID
address add $address/16 dev eth0
link set eth0 up
route add default via $gateway
BATCH
nsenter --target "$PPID" --net ip link set "$port" master "$bridge" up
hostname "$name"

# The node passes net.* sysctls alone, which belong to this namespace.
for sysctl in "$@"; do
  key=${sysctl%%=*}
  echo "${sysctl#*=}" >"/proc/sys/${key//./\/}"
done

echo ready
exec cat >/dev/null
