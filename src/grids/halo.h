/* Fills the halos of the ranks' blocks, corners included, in one round of messages.
 *
 * Each halo cell comes straight from the rank that owns it, so a block may be thinner than the
 * halo. Beyond a fixed face nothing is filled. */
#pragma once

#include "grids/grid.h"
#include "mpi/exchange.h"

/* Its memory belongs to the device. */
typedef struct {
    dc_device *device;
    dc_move_job pack, within, unpack;
    dc_parts out, in; /* what `pack` writes, and what `unpack` reads */
    dc_exchange exchange;
    bool direct; /* the kernels write and read the mailboxes, and `out` and `in` have no memory */
    const void *from;
    void *to; /* the fields of the exchange that is under way */
    dc_event *ready, *unpacked;
} dc_halo;

typedef struct {
    const dc_grid *grid;
    int depth;
    dc_precision precision;
    int fields;            /* which follow each other in memory */
    const dc_grid *target; /* for dc_halo_redistribute; else NULL */
    bool faces_only;       /* and no edges or corners, which is enough for a step along the axes */
} dc_halo_spec;

dc_status dc_halo_create(dc_halo *halo, dc_team *team, dc_device *device, dc_halo_spec spec);

/* An upper bound on the memory for exchanging one field with this storage. Not collective. */
dc_memory_need dc_halo_need(const dc_storage *storage, dc_precision precision);

static inline bool dc_halo_has_peers(const dc_halo *halo) {
    return halo->out.count || halo->in.count;
}

/* These begin and end an exchange, in the order of the first compute stream. They still send their
 * messages after an error. Between them, that stream must not change the halo, or any cell that is
 * copied into a halo. */
void dc_halo_begin(dc_halo *halo, void *field);
void dc_halo_end(dc_halo *halo);

/* Begins and ends an exchange. With a zeroed dc_halo it does nothing. */
void dc_halo_fill(dc_halo *halo, void *field);

/* With a target, it moves a field's own cells to that partition, such as one for fewer ranks. Both
 * fields are stored with a halo of the same depth, which is left alone. */
void dc_halo_redistribute(dc_halo *halo, const void *from, void *to);
