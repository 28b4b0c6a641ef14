#!/bin/bash
# What a cluster's GPUs give together: a check of every route between them, and the scaling of six
# workloads on 1, 2, 4... of them. It all goes into FOLDER/report.txt, with plots in report.html.
# `--small` tries the script out on tiny problems.
#   sbatch --ntasks=8 jobs/multi-gpu.sbatch FOLDER [--small]
#SBATCH --job-name=multi-gpu --output=%x-%j.out --time=1:00:00
#SBATCH --ntasks=8 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=4 --exclusive
#SBATCH --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

if [[ -z ${1:-} || $1 == -* || ${2:---small} != --small ]]; then
    say "give a folder, and then nothing or --small"
    exit 2
fi
folder=$1 cube=640 square=16384 solved=512 bodies=4000000 stars=65536 repeats=3 failed=0
tested=() # by default, the test fills each card
[[ -z ${2:-} ]] || cube=16 square=64 solved=16 bodies=2000 stars=64 repeats=1 tested=(--memory 1M)
mkdir -p -- "$folder" || exit
exec 3>"$folder/report.txt"

# check_route ROUTE: a route that this cluster lacks is refused, and that is no failure. One that is
# there and fails its trial is refused too, and that is one.
check_route() {
    printf '\n== The route %s\n' "$1" >&3
    launch devices --test "${tested[@]}" --device gpu --mpi-buffers "$1" >&3 2>&3
    case $? in
    0) ;;
    2)
        ! grep -q "a trial of the route $1" -- "$folder/report.txt"
        return
        ;;
    *) return 1 ;;
    esac
    launch heat "random:${cube}x${cube}x16" --steps 20 --device gpu --mpi-buffers "$1" --quiet \
        --force -o "$folder/route-$1" >/dev/null 2>&3 || return
    diff -rq -x record.json -x '.*' -- "$folder/route-host" "$folder/route-$1" >&3 || return
    echo "A run of heat has the same bits as through the host." >&3
}

# workload NAME COMMAND...
workload() {
    studies+=("$folder/$1")
    study --repeats "$repeats" -o "$folder/$1" -- "${@:2}" --device gpu || failed=1
}

for route in host device ipc nccl auto; do
    check_route "$route" || failed=1
done

studies=()
workload heat-3d heat "random:${cube}x${cube}x$cube" --steps 400
workload wave-3d wave "random:${cube}x${cube}x$cube" --steps 200
workload heat-2d heat "random:${square}x$square" --steps 1600
workload tree nbody "plummer:$bodies" --method tree --softening 0.05 --dt 0.001 --steps 50
workload poisson poisson "random:${solved}x${solved}x$solved"
workload hermite nbody "plummer:$stars" --integrator hermite --until 0.03125

printf '\n== Scaling\n' >&3
"$DISTCOMPUTE_PROGRAM" report "${studies[@]}" --force -o "$folder/report.html" >&3 2>&3 || failed=1
((failed)) && echo "Something FAILED; see above, and the job's log." >&3
exit "$failed"
