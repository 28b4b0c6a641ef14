#!/bin/bash
# A matrix product from file to file, checked, with one rank for each GPU. The cores read and write.
#   sbatch --ntasks=8 jobs/matmul.sbatch a.npy b.npy -o c.npy
#SBATCH --job-name=matmul --output=%x-%j.out --time=1:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --cpus-per-task=8
#SBATCH --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch matmul --device gpu --verify "$@"
