#!/bin/bash
# An N-body run of any length, with one rank for each GPU. Before each time limit it checkpoints
# and requeues itself. To end it early, `touch run/stop`; the same line then continues it.
#   sbatch --ntasks=8 jobs/nbody.sbatch galaxy.hdf5 --softening 0.4 --dt 0.001 --until 3 -o run
#SBATCH --job-name=nbody --output=%x-%j.out --time=4:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=4
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch_resumable nbody --device gpu "$@"
