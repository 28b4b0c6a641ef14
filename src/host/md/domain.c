#include "kernels/md/domain.h"

#include "base/passes.h"

DC_KERNEL(md_route) {
    const dc_md_domains *domains = &job->domains;
    for (int64_t i = 0; i < job->count; i++) {
        const dc_atom *atom = &job->atoms[i];
        double position[3];
        for (int axis = 0; axis < 3; axis++)
            position[axis] = dc_md_wrapped(atom->position[axis], domains->box.length[axis]);
        const int64_t place =
            job->cursors[job->total ? dc_home_rank(atom->index, job->total, domains->ranks)
                                    : dc_domain_owner(domains, position)]++;
        if (!job->routed)
            continue;
        job->routed[place] = *atom;
        for (int axis = 0; axis < 3; axis++)
            job->routed[place].position[axis] = position[axis];
    }
}

/* Walks over the domains within reach, in a lattice that goes on beyond the box. */
static void find_images(const dc_md_route_job *job, int32_t atom, const double per_length[3]) {
    const dc_md_domains *domains = &job->domains;
    const int *parts = domains->parts;
    int first[3], last[3], at[3];
    for (int axis = 0; axis < 3; axis++) {
        const double raised = job->atoms[atom].position[axis] + domains->box.length[axis];
        first[axis] = (int)((raised - domains->reach) * per_length[axis]) - parts[axis];
        last[axis] = (int)((raised + domains->reach) * per_length[axis]) - parts[axis];
    }
    for (at[0] = first[0]; at[0] <= last[0]; at[0]++)
        for (at[1] = first[1]; at[1] <= last[1]; at[1]++)
            for (at[2] = first[2]; at[2] <= last[2]; at[2]++) {
                dc_md_image image = {atom};
                int rank = 0;
                for (int axis = 0; axis < 3; axis++) {
                    const int shift = (at[axis] < 0) - (at[axis] >= parts[axis]);
                    image.shift[axis] = (int8_t)shift;
                    rank = rank * parts[axis] + at[axis] + shift * parts[axis];
                }
                if (rank == domains->rank && !image.shift[0] && !image.shift[1] && !image.shift[2])
                    continue;
                const int64_t place = job->cursors[rank]++;
                if (job->images)
                    job->images[place] = image;
            }
}

DC_KERNEL(md_find_ghosts) {
    double per_length[3];
    for (int axis = 0; axis < 3; axis++)
        per_length[axis] = job->domains.parts[axis] / job->domains.box.length[axis];
    for (int32_t atom = 0; atom < job->count; atom++)
        if (job->at_edge[atom])
            find_images(job, atom, per_length);
}

DC_KERNEL(md_pack_ghosts) {
#pragma omp parallel for if (job->count > DC_THREADED_ITEMS)
    for (int64_t item = 0; item < job->count; item++)
        dc_pack_ghost(job, item);
}
