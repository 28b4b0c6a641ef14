#!/bin/bash
# Principal components of a table, checked, with one rank for each GPU.
#   sbatch --ntasks=8 jobs/pca.sbatch table.npy --components 16 -o model
#SBATCH --job-name=pca --output=%x-%j.out --time=1:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --cpus-per-task=8
#SBATCH --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch pca --device gpu --verify "$@"
