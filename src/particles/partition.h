/* Which rank works on which bodies.
 *
 * Sources (bodies with mass) and targets (massless ones) are each cut into tiles in the input's
 * order, and ranks own whole tiles. A rank's working arrays hold its source tiles, then its target
 * tiles; a place in them is a slot. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

typedef enum { DC_SOURCES, DC_TARGETS, DC_KINDS } dc_body_kind;

typedef struct {
    int tile, ranks;
    int64_t total[DC_KINDS];
    dc_range read[DC_KINDS]; /* those in this rank's part of the input */
    dc_range own[DC_KINDS];  /* those that it works on */
    int64_t own_tiles[DC_KINDS];
} dc_partition;

dc_partition dc_partition_bodies(dc_team *team, const dc_particles *particles, int tile);

/* The global indices of the tiles that any rank owns. */
dc_range dc_partition_tiles(const dc_partition *partition, dc_body_kind kind, int rank);

/* The slot of this rank's first body of a kind. */
int64_t dc_partition_slot(const dc_partition *partition, dc_body_kind kind);

/* The `spare` of the next two, for up to three components, from the particles' arena. */
double *dc_partition_spare(const dc_partition *partition, dc_particles *particles, dc_error *error);

/* Move `components` values for each body between the input's order and the slots. */
void dc_to_slots(dc_team *team, const dc_partition *partition, const dc_particles *particles,
                 int components, const double *values, double *slots, double *spare);
void dc_from_slots(dc_team *team, const dc_partition *partition, const dc_particles *particles,
                   int components, const double *slots, double *values, double *spare);

/* The id of the body at `index` among the sources and then the targets. */
uint64_t dc_partition_id(dc_team *team, const dc_partition *partition,
                         const dc_particles *particles, int64_t index);

/* That index, for a body that counts among this rank's sources and then its targets. */
int64_t dc_partition_index(const dc_partition *partition, int64_t body);
