/* The preconditioner for rough media: algebraic multigrid on the hosts, for the finest level's
 * matrix. Its coarse levels follow the paths of high k, whichever way those run. */
#pragma once

#include "grids/poisson/amg.h"
#include "grids/poisson/level.h"

/* Starts zeroed. */
typedef struct {
    const dc_amg_table *table; /* NULL unless it is in use */
    dc_amg amg;
} dc_algebraic;

/* Sets the table, or else the same `why_not` on all ranks. `room` is a rank's spare host memory. */
dc_status dc_algebraic_load(dc_algebraic *algebraic, const dc_level *level, int64_t room,
                            dc_error *why_not);

/* For a level whose k is a field. */
dc_status dc_algebraic_create(dc_algebraic *algebraic, const dc_level *level, bool singular);

/* As dc_cycle. `host` has room for the rank's block. Errors are left in the team and the device. */
void dc_algebraic_cycle(dc_algebraic *algebraic, const dc_level *level, dc_grid_part *part,
                        double *host);

void dc_algebraic_free(dc_algebraic *algebraic);
