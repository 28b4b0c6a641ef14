#!/bin/bash
# One N-body run for each value of an option, as a job array. Each requeues itself as nbody.sbatch
# does. The arguments are a folder, the option, its values, and then the rest of nbody's:
#   sbatch --array=1-3 jobs/sweep.sbatch sweep --softening 0.1,0.2,0.4 galaxy.hdf5 --dt 0.001 --until 3
# That writes sweep/softening-0.1 and so on.
#SBATCH --job-name=sweep --output=%x-%A_%a.out --time=4:00:00
#SBATCH --ntasks=1 --gpus-per-task=1 --cpus-per-task=4
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

folder=$1 option=$2 task=${SLURM_ARRAY_TASK_ID:-0}
IFS=, read -ra values <<<"$3"
if (($# < 4)) || [[ $option != --* ]]; then
    say "the arguments are: FOLDER --OPTION VALUE,VALUE,... INPUT [OPTIONS OF NBODY]"
    exit 2
elif ((task < 1 || task > ${#values[@]})); then
    say "there are ${#values[@]} values; submit it with --array=1-${#values[@]}"
    exit 2
fi
value=${values[task - 1]}
say "$option $value, value $task of ${#values[@]}"
mkdir -p -- "$folder" || exit
launch_resumable nbody --device gpu "${@:4}" "$option=$value" -o "$folder/${option#--}-${value//\//_}"
