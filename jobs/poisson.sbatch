#!/bin/bash
# A steady field from file to file, checked, with one rank for each GPU.
#   sbatch --ntasks=8 jobs/poisson.sbatch f.npy --dx 0.01 --conductivity k.npy -o u.h5
#SBATCH --job-name=poisson --output=%x-%j.out --time=1:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=8
#SBATCH --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch poisson --device gpu --verify "$@"
