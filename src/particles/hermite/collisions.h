/* Bodies that touch. The kernels halt the blocks after such a step. The host then removes a test
 * particle; or it brings all bodies to that time, merges the pair, and starts their steps anew.
 *
 * A body that is gone keeps its slot, with a negative radius. The functions are collective. */
#pragma once

#include "io/run_folder.h"
#include "particles/hermite/blocks.h"
#include "particles/partition.h"

#define DC_COLLISIONS_TABLE "collisions.csv"

/* In the order of the choices of --collisions. */
typedef enum { DC_COLLISIONS_NONE, DC_COLLISIONS_MERGE, DC_COLLISIONS_STOP } dc_collision_rule;

/* Zeroed, it lets bodies pass through each other. The caller sets the members before the gap, and
 * fills in the two arrays. */
typedef struct {
    dc_collision_rule rule;
    dc_run_folder *folder; /* or NULL */
    dc_blocks *blocks;
    const dc_partition *partition;
    const dc_particles *particles; /* for the ids and the start's time */
    double mass_unit;
    double *mass, *radius; /* by slot, in the user's units */

    /* A checkpoint has these. The first is the time from the run's start to the blocks' tick 0. */
    double origin, lost_energy, count, stopped;
    bool has_table;
} dc_collisions;

/* Gives the kernels the masses and the radii. */
void dc_collisions_upload(dc_collisions *collisions);

/* In place of dc_blocks_advance, but the time counts from the run's start. */
void dc_collisions_advance(dc_collisions *collisions, double until, double seconds,
                           dc_advance *advance);
