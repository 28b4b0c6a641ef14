#include "mpi/communicator.h"

#if DC_MPI_HAS_CUDA_QUERY
/* Open MPI declares it in mpi-ext.h, and MPICH in mpi.h. */
int MPIX_Query_cuda_support(void); /* NOLINT(readability-redundant-declaration) */
#endif

const char *dc_mpi_why_no_device_memory(void) {
#if DC_MPI_HAS_CUDA_QUERY
    int started;
    MPI_Initialized(&started);
    return started && MPIX_Query_cuda_support() ? NULL : "this MPI says that it takes none";
#else
    return "this MPI has no MPIX_Query_cuda_support to ask";
#endif
}
