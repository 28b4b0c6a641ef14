/* The schedule of heat and waves on the ranks' blocks.
 *
 * A halo of depth d serves d steps: each works on a region one cell smaller than the last. Plain
 * heat takes several of them in one pass over memory. The last pass does the block's edges first,
 * and the interior while the edges travel. */
#pragma once

#include "grids/halo.h"
#include "grids/problem.h"
#include "grids/seismogram.h"

/* Its memory belongs to the device. It must not be moved. */
typedef struct {
    dc_team *team;
    const dc_field_problem *problem;
    dc_grid_part part;
    dc_halo halo;
    dc_stencil_job stencil; /* all but the fields, the region and the steps */
    char *fields;           /* two: now and next for heat, now and before for a wave */
    int now;
    void *slab;                /* for looking ahead */
    char *host;                /* the one copy of the state */
    dc_seismogram *seismogram; /* or NULL */
    /* Where the storage shows the shot's cell, along each axis. */
    int64_t images[DC_AXES][2 * DC_DEEPEST_HALO + 1];
    int image_count[DC_AXES];
} dc_march;

static inline void *dc_march_field(const dc_march *march, dc_quantity_role role) {
    return march->fields + (march->now ^ (int)role) * dc_part_field_bytes(&march->part);
}

static inline void *dc_march_host(const dc_march *march, dc_quantity_role role) {
    return march->host + (role == DC_FIELD_BEFORE) * dc_part_host_bytes(&march->part);
}

/* Queues the steps that follow `after`, and keeps the message schedule after an error. */
void dc_march_steps(dc_march *march, int64_t after, int64_t count);

/* Runs a stencil over the rank's own cells, from the field now into the other. Not collective. */
void dc_march_apply(dc_march *march, dc_stencil_job stencil);

/* Brings the field, `offset` after `step`, into the host's copy. The state stays. Not collective.
 */
void dc_march_look(dc_march *march, int64_t step, double offset);

/* Between the state on the device and the host's copy. */
dc_status dc_march_fetch(dc_march *march);
dc_status dc_march_restore(dc_march *march);
