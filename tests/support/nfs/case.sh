# shellcheck shell=bash
# source case.sh MOUNT NAME: begins a case in the guest. Its own shell is on the server, and reaches
# the clients through `on` and `both`. The server's files are in $disk.
disk=/export/$2
# A folder of the same name, for the server's shell to stand in.
mkdir -p "$disk" "/mnt/$1/$2"
cd "/mnt/$1/$2" || exit

finish() {
    { set +x; } 2>/dev/null
    local jobs
    mapfile -t jobs < <(jobs -pr)
    ((${#jobs[@]} == 0)) || kill "${jobs[@]}"
    wait
    cp -r "$disk" /exchange/
}
trap finish EXIT

# await TEST...: waits until the test holds, or the last job in the background has ended.
await() {
    local -
    set +x
    until "$@"; do
        kill -0 $! || return
        sleep 0.5
    done
}

PS4='+ $SECONDS s: '
set -ex
