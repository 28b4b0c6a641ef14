# shellcheck shell=bash
# Your site's settings, for every script in this folder. Each job reads this file. Read it in your
# own shell too, since sbatch needs the account and the partition before a job exists:
#   . jobs/site.sh

# export SBATCH_ACCOUNT=my-project
# export SBATCH_PARTITION=gpu

# The modules that distcompute was built with.
# module load gcc openmpi hdf5 cuda

# How srun joins the ranks. `srun --mpi=list` shows the choices; Open MPI wants pmix.
export SLURM_MPI_TYPE=pmix

# A job that still has not finished after so many requeues gives up.
export DISTCOMPUTE_MAX_REQUEUES=100

# This folder, so that a copy of a script finds it from anywhere; and the program.
DISTCOMPUTE_JOBS=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")" && pwd)
export DISTCOMPUTE_JOBS
export DISTCOMPUTE_PROGRAM=$DISTCOMPUTE_JOBS/../distcompute
