/* The box as a grid of equal domains, one for each rank: who owns an atom, and who needs it as a
 * ghost. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/md/atom.h"

#include <math.h>

typedef struct {
    dc_md_box box;
    int parts[3];
    int rank, ranks;
    double reach; /* the cutoff and the skin; less than any length of the box */
} dc_md_domains;

DC_INLINE double dc_domain_edge(const dc_md_domains *domains, int axis, int part) {
    const double length = domains->box.length[axis];
    return part == domains->parts[axis] ? length : length * part / domains->parts[axis];
}

DC_INLINE int dc_domain_owner(const dc_md_domains *domains, const double position[3]) {
    int rank = 0;
    for (int axis = 0; axis < 3; axis++) {
        const int parts = domains->parts[axis];
        int part = 0;
        if (parts > 1) {
            part = (int)(position[axis] / domains->box.length[axis] * parts);
            part -= position[axis] < dc_domain_edge(domains, axis, part);
            part += position[axis] >= dc_domain_edge(domains, axis, part + 1);
        }
        rank = rank * parts + part;
    }
    return rank;
}

/* The rank whose part of dc_split holds an index. */
DC_INLINE int dc_home_rank(int64_t index, int64_t total, int ranks) {
    const int64_t share = total / ranks, extra = total % ranks;
    return (int)(index < extra * (share + 1) ? index / (share + 1) : (index - extra) / share);
}

/* An atom, moved by whole lengths of the box. */
typedef struct {
    int32_t atom;
    int8_t shift[3];
} dc_md_image;

/* Both kernels run twice. Without an output they count the items for each rank in `cursors`. With
 * one, they put each item at its rank's cursor, and advance that. */
typedef struct {
    dc_md_domains domains;
    const dc_atom *atoms;
    int64_t count;
    int64_t *cursors;

    int64_t total;   /* if not 0, atoms go to their dc_home_rank, and not to their owner */
    dc_atom *routed; /* md_route's output, wrapped into the box */

    const uint8_t *at_edge; /* only these atoms can be ghosts */
    dc_md_image *images;    /* md_find_ghosts' output */
} dc_md_route_job;

DC_DECLARE_KERNEL(md_route, dc_md_route_job);
DC_DECLARE_KERNEL(md_find_ghosts, dc_md_route_job);

typedef struct {
    dc_md_box box;
    const dc_site *sites;
    const dc_md_image *images;
    int64_t count;
    dc_site *packed;
} dc_md_pack_job;

DC_INLINE void dc_pack_ghost(const dc_md_pack_job *job, int64_t item) {
    const dc_md_image image = job->images[item];
    const dc_site *site = &job->sites[image.atom];
    for (int axis = 0; axis < 3; axis++)
        job->packed[item].position[axis] =
            site->position[axis] + image.shift[axis] * job->box.length[axis];
    job->packed[item].type = site->type;
}

DC_DECLARE_KERNEL(md_pack_ghosts, dc_md_pack_job);
