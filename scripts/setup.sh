# shellcheck shell=bash
# Functions for scripts/run, scripts/test and .ci/run. They expect the repository's root as the
# working folder, and install only what is missing.

build_packages=(build-essential cmake pkg-config openmpi-bin libopenmpi-dev libhdf5-dev
    libjansson-dev libpng-dev librandom123-dev libxxhash-dev libopenblas-dev
    liblapacke-dev libnlopt-dev libhwloc-dev libfast-float-dev zlib1g-dev)

# The optional libraries, by their names in cmake/.
declare -A format_packages=([Netcdf]=libnetcdf-dev [Matio]=libmatio-dev [Cfitsio]=libcfitsio-dev
    [Segyio]=libsegyio-dev [Archive]=libarchive-dev [Hypre]=libhypre-dev
    [Kissfft]=libkissfft-dev [Microhttpd]=libmicrohttpd-dev
    [Stb]=libstb-dev [Font]=fonts-dejavu-core)

say() {
    printf '%s\n' "$*" >&2
}

have() {
    local program
    for program in "$@"; do
        command -v "$program" >/dev/null || return
    done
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

# SLURM and munge for the tests, which start their own daemons, and skip without root. The system's
# must start neither now nor at the next boot, unless they were there before.
install_slurm() (
    if ((EUID != 0)) || have slurmctld slurmd sbatch munged ip; then
        return
    fi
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

# The programs without which a few tests skip.
install_test_tools() {
    local missing=()
    have gfortran groff || missing+=(gfortran groff-base)
    Rscript -e 'library(jsonlite)' 2>/dev/null || missing+=(r-base-core r-cran-jsonlite)
    { have javac && [[ -e /usr/share/java/jna.jar ]]; } ||
        missing+=(default-jdk-headless libjna-java libjackson2-databind-java)
    ((!${#missing[@]})) || install_packages "${missing[@]}"
}

# prepare_nfs_guest FOLDER. Only QEMU is installed; the guest's kernel and daemons stay in FOLDER.
prepare_nfs_guest() {
    have qemu-system-x86_64 || install_packages qemu-system-x86 || return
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

# configure_with_formats FOLDER [CMAKE OPTION...]. A build works without these libraries, so each
# folder gets one try at installing them, and a failure ends nothing.
configure_with_formats() {
    local name missing=() tried=$1/formats-tried
    configure "$@"
    [[ ! -e $tried || $(<"$tried") != "${format_packages[*]}" ]] || return 0
    for name in "${!format_packages[@]}"; do
        if grep -q "^${name}_.*NOTFOUND" "$1/CMakeCache.txt"; then
            missing+=("${format_packages[$name]}")
        fi
    done
    have ffmpeg || missing+=(ffmpeg)
    if ((${#missing[@]})); then
        install_packages "${missing[@]}" || say "Work that needs those will be refused."
    fi
    if ! grep -q parquet_module "$1/compile_commands.json"; then
        missing+=(pyarrow)
        install_in_venv --retries 1 'pyarrow>=15' || say "Parquet files will be refused."
    fi
    echo "${format_packages[*]}" >"$tried"
    ((!${#missing[@]})) || configure "$@"
}

configure_with_tests() {
    configure_with_formats "$@"
    if grep -q '^Cmocka_.*NOTFOUND' "$1/CMakeCache.txt"; then
        install_packages libcmocka-dev
        configure "$@"
    fi
}

build() {
    say "Building in $1/"
    MAKEFLAGS=--silent CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)} \
        cmake --build "$1" >&2
}

# install_in_venv PIP ARGUMENT...
install_in_venv() {
    if [[ ! -x build/venv/bin/pip ]]; then
        if ! python3 -c 'import ensurepip, venv' 2>/dev/null; then
            install_packages python3 python3-venv ca-certificates || return
        fi
        python3 -m venv build/venv || return
    fi
    say "Installing Python packages in build/venv/"
    # Compiling every module takes longer than installing it, and the tests import few of them.
    build/venv/bin/pip install --quiet --no-compile "$@" >&2 </dev/null
}

# use_python REQUIREMENTS MODULE... Leaves a Python that has the modules first on PATH: the user's
# own, or else that of build/venv, where it installs the requirements.
use_python() {
    local requirements=$1 probe='import importlib.util, sys
sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))'
    shift
    if python3 -c "$probe" "$@" 2>/dev/null; then
        return
    fi
    PATH=$PWD/build/venv/bin:$PATH
    if ! build/venv/bin/python3 -c "$probe" "$@" 2>/dev/null; then
        install_in_venv --requirement "$requirements"
    fi
    hash -r
}

# The modules of tests/requirements.txt, and those of tests/requirements-all.txt.
test_modules=(astropy h5py hdf5storage mpi4py netCDF4 numpy pandas pyarrow pytest xdist sklearn
    scipy xxhash)
# shellcheck disable=SC2034
all_test_modules=("${test_modules[@]}" ase colossus galpy pynbody rebound yt)

# Tests often wait, so there are more workers than cores. Each starts up to 8 ranks, hence the cap.
run_pytest() {
    local workers=$(($(nproc) + 2))
    python3 -m pytest --quiet --numprocesses $((workers < 6 ? workers : 6)) --dist loadgroup "$@"
}
