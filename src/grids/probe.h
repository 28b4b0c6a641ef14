/* For --verify: compares a run with the plain loop on small patches.
 *
 * After a few steps, a patch's middle cell still depends on nothing outside the patch. */
#pragma once

#include "grids/plain.h"

enum { DC_PROBES = 48 };

/* Starts zeroed. */
typedef struct {
    const dc_field_problem *problem;
    dc_brick own;
    int steps;
    dc_brick patch[DC_PROBES]; /* where periodic, it may reach beyond the grid */
    int64_t middle[DC_PROBES][DC_AXES], room;
    double
        *values[DC_PATCH_ARRAYS]; /* `room` for each patch; NULL if the problem has no such array */
    double *spare;
    dc_arena arena;
} dc_probe;

dc_status dc_probe_create(dc_team *team, dc_probe *probe, const dc_field_problem *problem);

/* These copy this rank's cells of the patches out of its block, or out of the host's copy of its
 * layers. Not collective. */
void dc_probe_take(dc_probe *probe, dc_quantity_role role, const void *values);
void dc_probe_take_layers(dc_probe *probe, const dc_layers *layers);

/* Steps the patches on from `step`, and compares their middles with the rank's block and layers
 * that many steps later. Returns the largest error, relative to its patch's largest value. */
double dc_probe_error(dc_team *team, dc_probe *probe, int64_t step, const void *later,
                      const dc_layers *layers);
