#!/bin/bash
# As strong-scaling.sbatch, but the generated input grows, so that each rank's work stays the same.
#   sbatch --ntasks=16 jobs/weak-scaling.sbatch -o weak -- \
#       nbody plummer:262144 --device gpu --softening 0.01 --dt 0.01 --steps 20
#SBATCH --job-name=weak-scaling --output=%x-%j.out --time=1:00:00
#SBATCH --ntasks=8 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=4 --exclusive
#SBATCH --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

study --weak "$@"
