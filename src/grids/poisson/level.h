/* One level of the multigrid solver on a rank, and the kernels and sums on it.
 *
 * All work goes on the first compute stream. Messages are still sent after an error. */
#pragma once

#include "grids/halo.h"
#include "grids/part.h"
#include "kernels/grids/poisson.h"

/* The buffers for a sum, which all levels share. */
typedef struct {
    dc_poisson_tally *on_device, *on_host;
    dc_event *arrived;
} dc_sum_buffers;

/* Its memory belongs to the device. */
typedef struct dc_level {
    dc_team *team;
    dc_device *device;
    dc_grid grid;
    dc_storage storage; /* empty on a rank that has no part in this level */
    dc_poisson_matrix matrix;
    int form;
    dc_sum_buffers sums;
    dc_halo halo;   /* zeroed if there is nothing to fill */
    double *x, *b;  /* of A x = b */
    double *defect; /* shared between levels; NULL if this one does not relax */

    /* The next level is this one halved along an axis, or else the same on fewer ranks. */
    struct dc_level *next, *previous;
    bool agglomerates;
    int axis;
    int64_t short_interval;
    dc_halo to_next, from_next;
    dc_repeated cycle; /* from here down, if no other rank takes part */
} dc_level;

/* Allocates x, b and the fields that the form has, all as zeros. Returns NULL after an agreed
 * error. */
dc_level *dc_level_create(dc_team *team, dc_device *device, const dc_grid *grid, int form);

/* Allocates one more field of zeros. Not collective. */
double *dc_level_field(const dc_level *level);

/* Describes a job on the level's unknowns, along the level's axis. Not collective. */
dc_poisson_job dc_level_job(const dc_level *level, dc_poisson_operation operation, const double *a,
                            const double *b, double *out);

/* Queues the job on the cells of its region that this rank owns on this level. Not collective. */
void dc_level_run(const dc_level *level, dc_poisson_job job);

/* A periodic axis of two cells makes one cell the neighbour on both sides, to be counted once. */
static inline double dc_level_neighbour_share(const dc_level *level) {
    const dc_grid *grid = &level->grid;
    return grid->extent[level->axis] == 2 && grid->face[level->axis][0] == DC_PERIODIC ? 0.5 : 1;
}

/* Takes a field to the next level. */
void dc_level_restrict(dc_level *level, double *field, double *coarse);

/* out = a - shift + factor b, for the unknowns. Not collective. */
void dc_level_combine(const dc_level *level, double *out, const double *a, double shift,
                      double factor, const double *b);

/* Runs a job that sums a term for each cell, and returns the same bits on any number of ranks.
 * `largest` is the largest magnitude of a term. Pass a guess, such as its value from the last sum
 * of this kind, and it becomes the true one. After a poor guess the job runs twice. */
double dc_level_sum(const dc_level *level, dc_poisson_job job, double *largest);
