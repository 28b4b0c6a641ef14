/* The host's view of Hermite's unsoftened bodies between two blocks, in the user's units. It reads
 * what dc_blocks_list_all has brought, and can start a source anew. No result depends on the ranks.
 */
#pragma once

#include "particles/hermite/blocks.h"
#include "particles/hermite/orbit.h"

/* A state whose position has a residual, as the kernels' have. */
typedef struct {
    dc_state_vector state;
    double residual[3];
} dc_fine_state;

dc_fine_state dc_fine_plus(dc_fine_state from, dc_state_vector by, double factor);
dc_state_vector dc_fine_minus(const dc_fine_state *to, const dc_fine_state *from);

/* What all other bodies, and the external potentials, do at a moving point. */
typedef struct {
    dc_pull own; /* without the external potentials, and without its own potential */
    dc_tide tide;
    double strength;  /* at least the tide's largest component, even where its terms cancel */
    double nearest;   /* the distance of any body */
    double time;      /* in which one could come near */
    double companion; /* the largest n / p² of the orbits that are bound to the point, by which a
                         flattened field would turn them */
} dc_neighbourhood;

/* The caller sets the members before the gap. */
typedef struct {
    dc_blocks *blocks;
    double G, mass_unit;
    double *mass; /* of each own source as the kernels see it, to the end of the last tile */

    struct dc_tile_neighbours *tiles;
    double *staging; /* pinned */
} dc_neighbours;

/* It leaves the errors in the team and the device. */
void dc_neighbours_create(dc_neighbours *neighbours, dc_arena *arena);

/* Collective. Indices count among all sources. `mass` gets the source's. */
dc_fine_state dc_source_state(const dc_neighbours *neighbours, int64_t index, double *mass);

/* Collective: for a body of that mass in place of those two sources. */
dc_neighbourhood dc_neighbourhood_of(const dc_neighbours *neighbours, dc_fine_state point,
                                     double mass, const int64_t without[2]);

/* Changes the host's view alone, on the rank that has the source. The next two are collective. */
void dc_source_move(dc_neighbours *neighbours, int64_t index, dc_fine_state point, double mass);
/* Starts it there at the clock's time, with those forces and a short step. */
void dc_source_start(dc_neighbours *neighbours, int64_t index, dc_fine_state point,
                     const dc_neighbourhood *around);
/* Takes its mass away, and puts it to rest far from all others. It is never due. */
void dc_source_park(dc_neighbours *neighbours, int64_t index);

static inline void dc_upload_masses(const dc_neighbours *neighbours, const double *mass) {
    dc_blocks_upload_masses(neighbours->blocks, mass, neighbours->mass_unit);
}
