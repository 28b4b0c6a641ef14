/* The first phase of two-phase I/O, which MPI-IO calls collective buffering.
 *
 * A rank's brick of an array lies in the file as many short rows, and each write is costly on a
 * shared file system. So the ranks first exchange cells, until each holds stripes: contiguous parts
 * of the file of 1 MiB or more. Any thread can then write those, without MPI. */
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

/* The ranks' bricks must form a Cartesian decomposition of the array, or else be empty.
 *
 * It takes only a few MiB from the arena, because large bricks are exchanged in place: `values` is
 * overwritten unless the array is split along its slowest axis alone. */
dc_status dc_stripes_gather(dc_team *team, dc_stripes *stripes, const int64_t extent[DC_AXES],
                            dc_brick own, int64_t cell_bytes, void *values, dc_arena *arena);
