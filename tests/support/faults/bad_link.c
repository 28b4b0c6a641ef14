/* Preloaded, it flips the last bit of each message of 8 bytes or more that the rank BAD_LINK_TO
 * receives from BAD_LINK_FROM. */
#include <mpi.h>
#include <stdlib.h>

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : -1;
}

static unsigned char *last_byte; /* of the message that is under way */

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request) {
    int rank;
    PMPI_Comm_rank(comm, &rank);
    if (count >= 8 && rank == setting("BAD_LINK_TO") && source == setting("BAD_LINK_FROM"))
        last_byte = (unsigned char *)buf + count - 1;
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status *array_of_statuses) {
    int result = PMPI_Waitall(count, array_of_requests, array_of_statuses);
    if (last_byte)
        *last_byte ^= 0x80;
    last_byte = NULL;
    return result;
}
