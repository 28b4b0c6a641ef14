#!/bin/bash
# A cosmological run, with one rank for each GPU, and then the spectrum and the halos of its end.
# It takes the arguments of nbody, and requeues itself as nbody.sbatch does.
#   sbatch --ntasks=8 jobs/cosmology.sbatch lcdm:134217728 --box 400 --until 1 -o run
#SBATCH --job-name=cosmology --output=%x-%j.out --time=4:00:00
#SBATCH --ntasks=4 --gpus-per-task=1 --gpu-bind=none --cpus-per-task=8
#SBATCH --signal=B:USR1@120 --requeue --open-mode=append

# sbatch runs a copy of this file, so ask where the original lies.
: "${DISTCOMPUTE_JOBS:=$(squeue -h -j "$SLURM_JOB_ID" -o %o | sed 's|/[^/]*\.sbatch.*||;q')}"
# shellcheck source=jobs/common.sh
source "$DISTCOMPUTE_JOBS/common.sh" || exit

launch_resumable nbody --device gpu "$@" || exit
folder=$(output_of "$@")
for command in spectrum groups; do
    # Neither can be resumed. If time runs out, the next start finds the run done, and comes here.
    [[ $warned ]] || launch "$command" "$folder/final.hdf5" --force -o "$folder/$command.csv" || code=$?
    if [[ $warned ]]; then
        requeue
        exit 75
    fi
done
exit "${code:-0}"
