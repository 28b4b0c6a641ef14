#!/usr/bin/env bash
# remote.sh HOST COMMAND...: stands in for ssh to the hosts of hosts.sh.
exec ip netns exec "$1" unshare --uts sh -c "hostname host${1##*.} && ${*:2}"
