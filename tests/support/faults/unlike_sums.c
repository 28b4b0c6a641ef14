/* Preloaded, it rounds each sum of reals the other way on rank 1, as MPI's standard allows.
 * Whole numbers add up exactly in any order, and stay as they are. */
#include <math.h>
#include <mpi.h>

int MPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                  MPI_Comm comm) {
    const int result = PMPI_Allreduce(sendbuf, recvbuf, count, datatype, op, comm);
    int rank;
    MPI_Comm_rank(comm, &rank);
    double *sums = recvbuf;
    for (int i = 0; rank == 1 && datatype == MPI_DOUBLE && op == MPI_SUM && i < count; i++)
        if (fabs(sums[i]) < 0x1p52 && sums[i] != (double)(long long)sums[i])
            sums[i] *= 1 + 0x1p-52;
    return result;
}
