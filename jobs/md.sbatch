#!/bin/bash
# Molecular dynamics of any length, with one rank for each GPU. Before each time limit it checkpoints
# and requeues itself. To end it early, `touch run/stop`.
#   sbatch jobs/md.sbatch argon.data --units real --cutoff 10 --until 1e6 -o run
#SBATCH --job-name=md --output=%x-%j.out --time=4:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=4
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch_resumable md --device gpu "$@"
