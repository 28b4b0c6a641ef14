#!/bin/bash
# Training of any length, with one rank for each GPU. Before each time limit it
# checkpoints and requeues itself. To end it early, `touch run/stop`.
#   sbatch --ntasks=8 jobs/nlpca.sbatch table.npy --layers 32,2,32 -o run
#SBATCH --job-name=nlpca --output=%x-%j.out --time=4:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --cpus-per-task=4
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch_resumable nlpca --device gpu "$@"
