# shellcheck shell=bash
# Functions for scripts/run, scripts/test and .ci/run. They expect the repository's root as the
# working folder, and install only what is missing.

build_packages=(build-essential cmake pkg-config openmpi-bin libopenmpi-dev libhdf5-dev
    libjansson-dev libpng-dev librandom123-dev libxxhash-dev libopenblas-dev
    liblapacke-dev libnlopt-dev libhwloc-dev libfast-float-dev)

say() {
    printf '%s\n' "$*" >&2
}

have() {
    command -v "$1" >/dev/null
}

install_packages() {
    local as_root=()
    if ((EUID != 0)); then
        as_root=(sudo)
    fi
    if ! have apt-get || { ((EUID != 0)) && ! have sudo; }; then
        say "Something is missing, and only root on Debian or Ubuntu can have it installed here."
        say "Load modules for these, or ask for them: $*"
        return 1
    fi
    say "Installing: $*"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "$@" >&2
}

# As root: SLURM and munge for the tests, which start their own daemons. The system's must start
# neither now nor at the next boot, unless they were there before.
install_slurm() (
    local policy=/usr/sbin/policy-rc.d daemon new=()
    for daemon in munge slurmd slurmctld; do
        [[ -e /etc/init.d/$daemon ]] || new+=("$daemon")
    done
    if [[ ! -e $policy ]]; then
        trap 'rm -f /usr/sbin/policy-rc.d' EXIT
        printf '#!/bin/sh\nexit 101\n' >"$policy"
        chmod +x "$policy"
    fi
    install_packages slurm-wlm munge iproute2 || return
    for daemon in "${new[@]}"; do
        update-rc.d "$daemon" disable
    done
)

# prepare_nfs_guest FOLDER. Only QEMU is installed; the guest's kernel and daemons stay in FOLDER.
prepare_nfs_guest() {
    have qemu-system-x86_64 || install_packages qemu-system-x86
    if [[ ! $1/initrd.cpio -nt tests/support/nfs/prepare.sh ]]; then
        say "Preparing the guest in $1/"
        # The second try has fresh lists of packages.
        tests/support/nfs/prepare.sh "$1" || { install_packages qemu-system-x86 && tests/support/nfs/prepare.sh "$1"; }
    fi
}

# configure FOLDER [CMAKE OPTION...]. CMake is the judge of whether the libraries are there.
configure() {
    local folder=$1 log
    shift
    if log=$(have mpirun && cmake -S . -B "$folder" "$@" 2>&1); then
        return
    fi
    if ! install_packages "${build_packages[@]}"; then
        say "${log:-mpirun is not on PATH.}"
        return 1
    fi
    rm -f "$folder/CMakeCache.txt"
    cmake -S . -B "$folder" "$@" >&2
}

build() {
    say "Building in $1/"
    MAKEFLAGS=--silent CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
        cmake --build "$1" >&2
}

# Puts build/venv first on PATH, with the packages that the given files list.
use_venv() {
    local requirements=() file
    for file in "$@"; do
        requirements+=(--requirement "$file")
    done
    if ! python3 -c 'import ensurepip, venv' 2>/dev/null; then
        install_packages python3 python3-venv ca-certificates
    fi
    if [[ ! -x build/venv/bin/pip ]]; then
        python3 -m venv build/venv
    fi
    say "Installing Python packages in build/venv/"
    build/venv/bin/pip install --quiet "${requirements[@]}"
    PATH=$PWD/build/venv/bin:$PATH
}
