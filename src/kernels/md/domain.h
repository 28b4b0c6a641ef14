/* The box as a grid of equal domains, one for each rank: who owns an atom, and who needs it as a
 * ghost. */
#pragma once

#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/md/atom.h"
#include "kernels/md/places.h"
#include "kernels/mesh/periodic.h"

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

DC_INLINE void dc_route_atom(const dc_md_route_job *job, int64_t item) {
    const dc_md_domains *domains = &job->domains;
    dc_atom atom = job->atoms[item];
    for (int axis = 0; axis < 3; axis++)
        atom.position[axis] = dc_periodic_wrap(atom.position[axis], domains->box.length[axis]);
    const int rank = job->total ? dc_home_rank(atom.index, job->total, domains->ranks)
                                : dc_domain_owner(domains, atom.position);
    const int64_t place = dc_take_place(&job->cursors[rank]);
    if (job->routed)
        job->routed[place] = atom;
}

/* Walks over the domains within reach, in a lattice that goes on beyond the box. */
DC_INLINE void dc_find_images(const dc_md_route_job *job, int64_t atom) {
    if (!job->at_edge[atom])
        return;
    const dc_md_domains *domains = &job->domains;
    const int *parts = domains->parts;
    int first[3], last[3], at[3];
    for (int axis = 0; axis < 3; axis++) {
        const double length = domains->box.length[axis], per_length = parts[axis] / length,
                     raised = job->atoms[atom].position[axis] + length;
        first[axis] = (int)((raised - domains->reach) * per_length) - parts[axis];
        last[axis] = (int)((raised + domains->reach) * per_length) - parts[axis];
    }
    for (at[0] = first[0]; at[0] <= last[0]; at[0]++)
        for (at[1] = first[1]; at[1] <= last[1]; at[1]++)
            for (at[2] = first[2]; at[2] <= last[2]; at[2]++) {
                dc_md_image image = {(int32_t)atom};
                int rank = 0;
                for (int axis = 0; axis < 3; axis++) {
                    const int shift = (at[axis] < 0) - (at[axis] >= parts[axis]);
                    image.shift[axis] = (int8_t)shift;
                    rank = rank * parts[axis] + at[axis] + shift * parts[axis];
                }
                if (rank == domains->rank && !image.shift[0] && !image.shift[1] && !image.shift[2])
                    continue;
                const int64_t place = dc_take_place(&job->cursors[rank]);
                if (job->images)
                    job->images[place] = image;
            }
}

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
    dc_site site = job->sites[image.atom];
    for (int axis = 0; axis < 3; axis++)
        site.position[axis] += image.shift[axis] * job->box.length[axis];
    job->packed[item] = site;
}

DC_DECLARE_KERNEL(md_pack_ghosts, dc_md_pack_job);
