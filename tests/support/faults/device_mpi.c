/* Preloaded, it makes MPI take the lazy card's memory, which is open only while MPI has it. Like a
 * CUDA-aware MPI, it knows nothing of streams. The rank DEVICE_MPI_UNAWARE_RANK says no, and
 * DEVICE_MPI_OFF switches Open MPI's support off. */
#include "../lazy/lend.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>

int MPIX_Query_cuda_support(void) {
    const char *unaware = getenv("DEVICE_MPI_UNAWARE_RANK");
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return !unaware || strtol(unaware, NULL, 10) != rank;
}

int MPI_T_cvar_read(MPI_T_cvar_handle handle, void *buf) {
    *(bool *)buf = !getenv("DEVICE_MPI_OFF");
    return MPI_SUCCESS;
}

static void lend(const void *memory, int count, MPI_Datatype type, bool open) {
    const char *path = getenv("DISTCOMPUTE_GPU_MODULE");
    void *module = path ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : NULL;
    if (!module)
        return;
    __typeof__(lazy_lend) *found;
    *(void **)&found = dlsym(module, "lazy_lend");
    int size;
    PMPI_Type_size(type, &size);
    found(memory, (int64_t)count * size, open);
    dlclose(module);
}

/* The last buffers of the messages that are under way. */
static const void *lent[2];

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
    lend(lent[0] = buf, count, datatype, true);
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request) {
    lend(lent[1] = buf, count, datatype, true);
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses) {
    int result = PMPI_Waitall(count, array_of_requests, array_of_statuses);
    for (int i = 0; i < 2; i++) {
        lend(lent[i], 1, MPI_BYTE, false);
        lent[i] = NULL;
    }
    return result;
}
