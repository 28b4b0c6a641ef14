/* The potential energy of a ring of bodies, of which each rank makes an arc.
 *
 *     mpicc ring.c $(pkg-config --cflags --libs distcompute) -lm -o ring && mpirun -np 4 ./ring
 */
#include <distcompute.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>

enum { OWN = 500 };

int main(int argc, char **argv) {
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    static double mass[OWN], position[OWN][3], potential[OWN];
    for (int i = 0; i < OWN; i++) {
        const double angle = 2 * acos(-1) * (rank * OWN + i) / (ranks * OWN);
        mass[i] = 1.0 / (ranks * OWN);
        position[i][0] = cos(angle);
        position[i][1] = sin(angle);
    }

    distcompute_context *context;
    distcompute_gravity_options options = {.size = sizeof options, .softening = 0.1};
    double sum = 0;
    const int failed =
        distcompute_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), NULL, &context) ||
        distcompute_gravity(context, &options, OWN, mass, *position, NULL, potential) ||
        distcompute_sum(context, OWN, potential, &sum);
    if (rank == 0 && failed)
        fprintf(stderr, "%s\n", distcompute_message(context));
    else if (rank == 0)
        printf("energy %.15f\n", mass[0] * sum / 2);

    distcompute_destroy(context);
    MPI_Finalize();
    return failed;
}
