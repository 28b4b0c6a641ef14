/* Preloaded, it gives rank 1 another log1p, as another host's library may. The difference is far
 * more than a last bit, so that a short run shows what a long one would. */
#include <math.h>
#include <mpi.h>

double log1p(double x) {
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return __builtin_log(1 + x) * (rank == 1 ? 1 + 1e-6 : 1);
}
