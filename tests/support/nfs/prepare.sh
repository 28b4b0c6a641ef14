#!/usr/bin/env bash
# prepare.sh FOLDER: makes the guest's kernel, its initrd and its NFS tools from Debian's packages.
# They are only unpacked, so the host gets no daemon and no new kernel.
set -euo pipefail
mkdir -p "$1"
cd "$1"
rm -rf packages kernel tools initrd vmlinuz initrd.cpio
mkdir -p packages initrd/modules

kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
tools=(nfs-kernel-server nfs-common rpcbind busybox-static kmod iproute2 e2fsprogs netbase
    libtirpc-common)
mapfile -t missing < <(apt-get --simulate --no-install-recommends install "${tools[@]}" |
    awk '$1 == "Inst" { print $2 }')
(cd packages && apt-get download -qq -o APT::Sandbox::User="$(id -un)" \
    "$kernel" "${tools[@]}" "${missing[@]}")

# In the layout with a merged /usr, whichever layout the packages have.
unpack() {
    mkdir -p "$2"/usr/{bin,sbin,lib}
    ln -sf usr/bin usr/sbin usr/lib "$2"
    dpkg-deb --fsys-tarfile "$1" | tar -x --keep-directory-symlink -C "$2"
}
for package in packages/*.deb; do
    case $package in
    */linux-image-*) unpack "$package" kernel ;;
    *) unpack "$package" tools ;;
    esac
done

kmod() {
    (LD_LIBRARY_PATH=$PWD/tools/usr/lib/x86_64-linux-gnu exec -a "$1" tools/bin/kmod "${@:2}")
}
version=$(ls kernel/lib/modules)
kmod depmod --basedir kernel "$version"
kmod modprobe --dirname "$PWD/kernel" --set-version "$version" --show-depends --all \
    virtio_pci 9pnet_virtio 9p crc32c_generic ext4 loop veth nfsd nfsv3 nfsv4 |
    awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
    cp "$module" initrd/modules/
    basename "$module" >>initrd/modules/order
done

cp tools/bin/busybox initrd/
cat >initrd/init <<'END'
#!/busybox sh
for module in $(/busybox cat /modules/order); do
    /busybox insmod "/modules/$module"
done
for share in usr scripts; do
    /busybox mkdir -p /$share
    /busybox mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro $share /$share
done
/busybox ln -s usr/bin usr/sbin usr/lib usr/lib64 /
exec /bin/bash /scripts/boot.sh
END
chmod +x initrd/init
cp kernel/boot/vmlinuz-* vmlinuz
(cd initrd && find . | ./busybox cpio -o -H newc) >initrd.partial
mv initrd.partial initrd.cpio
rm -rf packages kernel initrd
