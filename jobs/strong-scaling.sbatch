#!/bin/bash
# One problem on 1, 2, 4... ranks, up to the job's tasks. The same line continues a study that ran
# out of time. It takes whole nodes, since other jobs would disturb the timings.
#   sbatch --ntasks=16 jobs/strong-scaling.sbatch -o strong -- \
#       nbody plummer:1048576 --device gpu --softening 0.01 --dt 0.01 --steps 20
#SBATCH --job-name=strong-scaling --output=%x-%j.out --time=1:00:00
#SBATCH --ntasks=8 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=4 --exclusive
#SBATCH --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

study "$@"
