#!/bin/bash
# As nbody.sbatch, on nodes without GPUs. Each rank runs a thread on each of its cores.
#   sbatch --partition=cpu jobs/cpu.sbatch plummer:65536 --softening 0.01 --dt 0.01 --until 10 -o run
#SBATCH --job-name=cpu --output=%x-%j.out --time=4:00:00
#SBATCH --ntasks=4 --cpus-per-task=16
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch_resumable nbody --device cpu "$@"
