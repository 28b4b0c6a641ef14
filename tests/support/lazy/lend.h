/* How tests/support/faults/device_mpi.c lets MPI reach the lazy card's memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Opens or closes the card's memory to the host, if the buffer lies in it. It runs no queued work.
 */
void lazy_lend(const void *memory, int64_t bytes, bool open);
