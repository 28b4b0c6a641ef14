# shellcheck shell=sh
# Source this to let Open MPI start more ranks than there are cores, and run as root:
#   . scripts/mpi-env.sh
export OMPI_MCA_rmaps_base_oversubscribe=1                    # Open MPI 4
export PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe # Open MPI 5
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
