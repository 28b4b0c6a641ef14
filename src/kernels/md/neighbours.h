/* Cells, and from them each atom's list of all its neighbours. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/md/atom.h"

/* On the CPU a list names a site by its offset in 8-byte words, which saves the inner loop a shift.
 * It is filled up to a multiple of DC_LIST_PADDING with a site that is far from all. A card
 * interleaves the lists of DC_LIST_TILE atoms: see lists.cuh. Both need DC_LIST_SLACK entries of
 * room beyond the neighbours. */
enum {
    DC_SITE_WORDS = sizeof(dc_site) / 8,
    DC_LIST_PADDING = 8,
    DC_LIST_SLACK = 16,
    DC_LIST_TILE = 32
};

#define DC_MOST_SITES (INT32_MAX / DC_SITE_WORDS)
#define DC_FAR_SITE 1e30

typedef struct {
    uint32_t *entries; /* `stride` for each atom, in whole tiles */
    int32_t *counts;
    int64_t stride;
} dc_neighbour_lists;

/* A domain's cells, with one more layer on every side for its ghosts. A cell is at least as wide as
 * the reach, unless it is the only one along its axis. */
typedef struct {
    double low[3], high[3];
    double per_length[3];
    int inner[3];
} dc_md_cells;

DC_INLINE int64_t dc_md_cell_count(const dc_md_cells *cells) {
    return (int64_t)(cells->inner[0] + 2) * (cells->inner[1] + 2) * (cells->inner[2] + 2);
}

DC_INLINE int dc_md_cell_along(const dc_md_cells *cells, int axis, double position) {
    if (position < cells->low[axis])
        return 0;
    if (position >= cells->high[axis])
        return cells->inner[axis] + 1;
    return (int)dc_min(cells->inner[axis],
                       1 + (int)((position - cells->low[axis]) * cells->per_length[axis]));
}

DC_INLINE int64_t dc_md_cell_of(const dc_md_cells *cells, const double position[3]) {
    int64_t cell = 0;
    for (int axis = 0; axis < 3; axis++)
        cell = cell * (cells->inner[axis] + 2) + dc_md_cell_along(cells, axis, position[axis]);
    return cell;
}

typedef struct {
    dc_md_cells cells;
    int32_t *cell_starts; /* two more than the cells */
    int32_t *cell_of;     /* scratch, for each site */
    void *scan_room;      /* scratch, of dc_md_scan_bytes */
    int64_t count, ghosts;
    dc_site *sites; /* the atoms', the ghosts', and the far one */

    /* md_sort puts the atoms in the order of their cells, and fills these and their sites. */
    const dc_atom *unsorted;
    dc_atom *atoms;
    double *anchors;  /* their positions now */
    uint8_t *at_edge; /* whether the cell touches the ghosts' layer */

    /* md_bin puts all sites in that order, in four words each: three coordinates from the domain's
     * corner, and a list's entry. The CPU keeps them as four columns. */
    float *binned;

    /* md_list raises `most_listed`, and leaves no usable list where the stride is too short. */
    float reach; /* with room for the coordinates' rounding */
    dc_neighbour_lists lists;
    dc_md_alarms *alarms;
} dc_md_list_job;

DC_INLINE int64_t dc_md_scan_bytes(const dc_md_cells *cells) {
    return dc_md_cell_count(cells) / 8 + 16 * DC_KIB;
}

DC_INLINE void dc_place_atom(const dc_md_list_job *job, int64_t item, int64_t place) {
    const dc_atom atom = job->unsorted[item];
    bool at_edge = false;
    for (int axis = 0; axis < 3; axis++) {
        const int along = dc_md_cell_along(&job->cells, axis, atom.position[axis]);
        at_edge |= along == 1 || along == job->cells.inner[axis];
        job->anchors[3 * place + axis] = atom.position[axis];
    }
    job->atoms[place] = atom;
    job->sites[place] = dc_site_of(&atom);
    job->at_edge[place] = at_edge;
}

DC_DECLARE_KERNEL(md_sort, dc_md_list_job);
DC_DECLARE_KERNEL(md_bin, dc_md_list_job);
DC_DECLARE_KERNEL(md_list, dc_md_list_job);
