#!/usr/bin/env bash
# The guest's first process: starts an NFS server and the clients n0 and n1, and then runs each
# script whose name comes over the console. Any failure here ends the guest.
set -eu
export PATH=/scripts:/build:/usr/sbin:/usr/bin:/tools/usr/sbin:/tools/usr/bin HOME=/tmp

share() {
    mkdir -p "$2"
    mount -t 9p -o "trans=virtio,msize=512000,$3" "$1" "$2"
}

mount_system() {
    mkdir -p /proc /sys /tmp /run /var/lib/nfs /etc
    ln -s /run /var/run
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs devtmpfs /dev
    ln -s /proc/self/fd /dev/fd
    mkdir /dev/shm
    share etc /host-etc cache=loose,ro
    share tools /tools cache=loose,ro
    share build /build cache=loose,ro
    share exchange /exchange cache=none
    ln -s /host-etc/{alternatives,ld.so.cache,openmpi} /tools/etc/{netconfig,protocols,rpc,services} /etc
    printf '%s:x:0:0::/tmp:/bin/sh\n' root _rpc >/etc/passwd
    printf '%s\n' '127.0.0.1 localhost' '192.0.2.1 server' '192.0.2.2 n0' '192.0.2.3 n1' >/etc/hosts
    echo 'hosts: files' >/etc/nsswitch.conf
}

# What NFS 3 needs on each host for its locks.
start_lock_daemons() {
    ip link set lo up
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /var/lib/nfs
    mkdir -p /run/rpcbind /var/lib/nfs/{sm,sm.bak,v4recovery}
    rpcbind
    rpc.statd --no-notify
}

start_server() {
    /busybox hostname server
    truncate --size 1G /disk.img
    mkfs.ext4 -q -b 4096 -I 256 /disk.img
    mkdir -p /export /mnt/{local,3,4.2}
    mount -o loop /disk.img /export
    mount --bind /export /mnt/local
    start_lock_daemons
    ip address add 192.0.2.1/32 dev lo
    mount -t nfsd nfsd /proc/fs/nfsd
    touch /etc/exports /var/lib/nfs/{etab,rmtab}
    exportfs -o rw,sync,no_root_squash,no_subtree_check,fsid=0 192.0.2.0/24:/export
    rpc.mountd
    rpc.nfsd --grace-time 10 4
}

# Clients that shared a network namespace would share one cache too.
start_client() {
    local name=$1 address=$2 holder
    unshare --net --uts --mount sleep infinity &
    holder=$!
    echo $holder >"/tmp/$name.pid"
    until [[ $(</proc/$holder/comm) == sleep ]]; do sleep 0.1; done
    ip link add "$name" up type veth peer name eth0 netns $holder
    nsenter --target $holder --net --uts --mount bash -ec "
        /busybox hostname $name
        ip link set eth0 up
        ip address add $address/24 dev eth0
        start_lock_daemons"
    ip route add "$address" dev "$name"
    nsenter --target $holder --net --uts --mount bash -ec "
        mount.nfs server:/export /mnt/3 -n -o vers=3
        mount.nfs server:/ /mnt/4.2 -n -o vers=4.2"
}

# Namespaces cannot be made of the initrd's own root, which is no mount.
if [[ ! -e /rooted ]]; then
    mkdir /rooted
    /busybox mount --rbind / /rooted
    cd /rooted
    /busybox mount --move . /
    exec chroot . bash /scripts/boot.sh
fi

mount_system
export -f start_lock_daemons
export LD_LIBRARY_PATH=/tools/usr/lib/x86_64-linux-gnu
start_server
start_client n0 192.0.2.2
start_client n1 192.0.2.3
unset LD_LIBRARY_PATH

echo "guest: ready"
while read -r name; do
    status=0
    bash "/exchange/$name.sh" </dev/null &>"/exchange/$name.log" || status=$?
    echo "guest: $status"
done
