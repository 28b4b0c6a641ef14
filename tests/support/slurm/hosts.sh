#!/usr/bin/env bash
# hosts.sh N: network namespaces 10.77.0.1 to 10.77.0.N, each with a cable to one bridge.
# It runs inside the namespaces of tests/support/sandbox.py, which has no way out to a real network.
set -euo pipefail
: "${DISTCOMPUTE_SANDBOX:?run this through tests/support/sandbox.py: it changes the host}"

ip link add hub type bridge
ip address add 10.77.0.254/24 dev hub
ip link set hub up
for ((i = 1; i <= $1; i++)); do
    host=10.77.0.$i
    ip netns add "$host"
    ip link add "port$i" master hub up type veth peer name cable netns "$host"
    ip -n "$host" address add "$host/24" dev cable
    ip -n "$host" link set cable up
    ip -n "$host" link set lo up
done
