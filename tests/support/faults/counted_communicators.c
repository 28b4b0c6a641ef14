/* Preloaded, it keeps a file in the folder COMMUNICATORS for each communicator that is alive. */
#include <fcntl.h>
#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *file_of(MPI_Comm communicator) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%d.%d", getenv("COMMUNICATORS"), (int)getpid(),
             (int)MPI_Comm_c2f(communicator));
    return path;
}

static int made(int result, const MPI_Comm *communicator) {
    const int file = creat(file_of(*communicator), 0600);
    if (file < 0)
        abort();
    close(file);
    return result;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm) {
    return made(PMPI_Comm_dup(comm, newcomm), newcomm);
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm *newcomm) {
    return made(PMPI_Comm_split_type(comm, split_type, key, info, newcomm), newcomm);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm *newcomm) {
    return made(PMPI_Comm_create_group(comm, group, tag, newcomm), newcomm);
}

int MPI_Comm_free(MPI_Comm *comm) {
    unlink(file_of(*comm));
    return PMPI_Comm_free(comm);
}
