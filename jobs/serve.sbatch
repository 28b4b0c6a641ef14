#!/bin/bash
# A server for a queue of jobs, with one rank for each GPU. It gives the allocation back after five
# idle minutes. Before each time limit it checkpoints what runs, and requeues itself.
#   distcompute submit queue --from sweep.txt
#   sbatch --ntasks=8 jobs/serve.sbatch queue
#SBATCH --job-name=serve --output=%x-%j.out --time=4:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=4
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch serve --device gpu --idle-exit 5m "$@"
code=$?
# 75: it ran out of time, or a card failed. After `distcompute stop` it is 0.
if ((code == 75)) || { [[ $warned ]] && ((code == 128 + $(kill -l USR1))); }; then
    requeue
fi
exit "$code"
