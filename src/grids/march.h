/* Explicit time marching of heat and waves on the ranks' blocks.
 *
 * A halo lasts for several steps: each works on a region that is smaller by the stencil's reach.
 * Heat with constant coefficients takes several steps in one pass over memory. The last pass
 * updates the block's edges first, and the interior while the edges are exchanged. */
#pragma once

#include "grids/halo.h"
#include "grids/seismogram.h"
#include "grids/wave/layers.h"

/* Its memory belongs to the device, but for that of the links. It must not be moved. */
typedef struct {
    dc_team *team;
    const dc_field_problem *problem;
    dc_grid_part part;
    dc_halo halo;
    dc_stencil_job stencil; /* of heat: all but the fields, the region and the steps */
    dc_wave_job wave;       /* of a wave, likewise */
    dc_layers layers;
    char *fields; /* two: now and next for heat, now and before for a wave */
    int now;
    void *slab;                /* for an output between two steps */
    char *host;                /* the host's only copy of the state */
    dc_seismogram *seismogram; /* or NULL */
    dc_inject_job source;      /* the shot's cells */
    dc_links links;            /* of heat */
    void *capacity;            /* of heat, on the host, if it is a field */
} dc_march;

static inline void *dc_march_field(const dc_march *march, dc_quantity_role role) {
    return march->fields + (march->now ^ (int)role) * dc_part_field_bytes(&march->part);
}

static inline void *dc_march_host(const dc_march *march, dc_quantity_role role) {
    return march->host + (role == DC_FIELD_BEFORE) * dc_part_host_bytes(&march->part);
}

/* A wave's halo covers both its fields, if cells in it are stepped. */
static inline int dc_haloed_fields(const dc_field_problem *problem) {
    return problem->depth > 1 ? dc_state_fields(problem) : 1;
}

/* The cells that are stepped while the halo has to last for so many more steps, in the grid. */
dc_brick dc_march_region(const dc_march *march, int64_t steps_left);

/* Queues `count` steps from step `after` on. It still sends its messages after an error. */
void dc_march_steps(dc_march *march, int64_t after, int64_t count);

/* These apply a stencil to the rank's own cells, from the current field into the other one. A
 * wave's job has its own `before`, and changes no layer's memory. Not collective. */
void dc_march_apply(dc_march *march, dc_stencil_job stencil);
void dc_march_apply_wave(dc_march *march, dc_wave_job wave);

/* Fills the halo of the current field. */
void dc_march_fill_halo(dc_march *march);

/* Uploads a block, and continues it through any layers. Not collective. */
void dc_march_upload(dc_march *march, void *field, const void *host);

/* Downloads the field at the time `offset` after `step` into the host's copy. The state on the
 * device does not change. Not collective. */
void dc_march_fetch_at(dc_march *march, int64_t step, double offset);

/* These copy the state from the device to the host, and back. Unless the host `has_layers`, they
 * continue the values on their faces. */
dc_status dc_march_fetch(dc_march *march);
dc_status dc_march_restore(dc_march *march, bool has_layers);
