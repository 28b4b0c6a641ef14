/* Preloaded, it flips the last bit of each message of 8 bytes or more that the rank BAD_LINK_TO
 * receives from BAD_LINK_FROM. */
#include <mpi.h>
#include <stdlib.h>

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : -1;
}

int MPI_Sendrecv(const void *out, int out_count, MPI_Datatype out_type, int to, int out_tag,
                 void *in, int bytes, MPI_Datatype in_type, int from, int in_tag, MPI_Comm among,
                 MPI_Status *status) {
    int rank, result = PMPI_Sendrecv(out, out_count, out_type, to, out_tag, in, bytes, in_type,
                                     from, in_tag, among, status);
    PMPI_Comm_rank(among, &rank);
    if (bytes >= 8 && rank == setting("BAD_LINK_TO") && from == setting("BAD_LINK_FROM"))
        ((unsigned char *)in)[bytes - 1] ^= 0x80;
    return result;
}
