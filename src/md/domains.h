/* A rank's atoms and ghosts on its device, and their neighbour lists. All is collective, but for
 * the first two functions. */
#pragma once

#include "device/staging.h"
#include "io/atoms/atoms.h"
#include "kernels/md/domain.h"
#include "kernels/md/neighbours.h"
#include "mpi/exchange.h"

/* Items for each rank. In memory they lie in the order of the ranks, with this rank's own last. */
typedef struct {
    int64_t *sent, *received; /* for each rank; 0 for this one */
    int64_t to_others, from_others, kept;
} dc_md_traffic;

typedef struct {
    dc_team *team;
    dc_device *device;
    dc_md_domains layout;
    dc_md_cells cells;
    int64_t total;

    int64_t count, ghosts; /* on this rank */
    dc_buffer atoms, spare, sites, anchors, at_edge, forces;
    dc_buffer binned; /* 16 bytes a site, which are free between rebuilds */
    dc_neighbour_lists lists;
    dc_twin alarms;
    int64_t builds;

    /* The rest is private. */
    dc_buffer images, packed, entries, counts, cell_starts, cell_of, scan_room;
    dc_twin cursors;
    dc_md_traffic moves, halo;
    dc_message *messages_out, *messages_in;
    dc_parts out, in;
    dc_exchange migration, exchange;
    dc_event *arrived;
} dc_md_domain;

/* Splits the box so that the domains have the least surface. */
dc_md_domains dc_md_layout(dc_md_box box, double reach, int rank, int ranks);

/* For a domain of the mean density. */
dc_memory_need dc_md_domain_need(const dc_md_domains *layout, int64_t total);

dc_status dc_md_domain_create(dc_md_domain *domain, dc_team *team, dc_device *device,
                              dc_md_domains layout, int64_t total, dc_arena *arena);

/* Takes the host's atoms in place of its own. A rebuild must follow. */
void dc_md_domain_load(dc_md_domain *domain, const dc_atoms *atoms);

/* Brings each atom back to its place on the host, wrapped into the box. It changes no state. */
dc_status dc_md_domain_fetch(dc_md_domain *domain, dc_atoms *atoms);

/* Moves atoms to their owners, finds the ghosts, and builds the lists. The forces are lost. */
dc_status dc_md_domain_rebuild(dc_md_domain *domain);

/* Bring the ghosts' sites up to date. Kernels that are queued between the two run meanwhile. */
void dc_md_ghosts_start(dc_md_domain *domain);
void dc_md_ghosts_finish(dc_md_domain *domain);
