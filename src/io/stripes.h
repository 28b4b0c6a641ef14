/* The first phase of two-phase I/O.
 *
 * A rank's brick of an array lies in the file as many short rows, and a shared file system charges
 * for each write. So the ranks first trade cells, until each holds stripes: stretches of the file
 * of 1 MiB or more. Any thread can then write those, without MPI. */
#pragma once

#include "base/arena.h"
#include "base/brick.h"
#include "mpi/team.h"

typedef struct {
    dc_range cells; /* counted in the whole array */
    const void *values;
} dc_stripe;

/* Starts zeroed. */
typedef struct {
    dc_stripe *stripe;
    int64_t count;
} dc_stripes;

/* The ranks' bricks must be the parts of one set of cuts along each axis, or else empty.
 *
 * It takes only a few MiB from the arena, because large bricks are traded in place: `values` is
 * spoilt unless the array is cut along its slowest axis alone. */
dc_status dc_stripes_gather(dc_team *team, dc_stripes *stripes, const int64_t extent[DC_AXES],
                            dc_brick own, int64_t cell_bytes, void *values, dc_arena *arena);
