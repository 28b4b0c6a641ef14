#include "kernels/launch.h"
#include "kernels/md/lists.cuh"

static __global__ void __launch_bounds__(DC_MD_THREADS)
    add_coulomb(const __grid_constant__ dc_md_pair_job job) {
    const int atom = own_atom(job);
    if (atom < 0)
        return;
    const dc_coulomb &coulomb = job.potential.coulomb;
    const dc_site own = load_site(job.sites + atom);
    const double charge = dc_charge_of(&own), scale = coulomb.constant / coulomb.force_unit;
    if (charge == 0)
        return;
    dc_wide_sum sums[3] = {};
    bool sound = true;
    each_neighbour(job, own, atom, coulomb.cutoff2,
                   [&](const dc_site &other, const double apart[3], double r2) {
                       const double r = sqrt(r2);
                       double pull;
                       dc_coulomb_pulls(&coulomb, 1, &r, &pull);
                       pull *= charge * dc_charge_of(&other) * scale;
                       sound &= fabs(pull * r) < DC_WIDE_RANGE;
                       for (int axis = 0; axis < 3; axis++)
                           dc_wide_add(&sums[axis], pull * apart[axis]);
                   });
    for (int axis = 0; axis < 3; axis++)
        job.forces[3 * int64_t(atom) + axis] += dc_wide_value(sums[axis]) * coulomb.force_unit;
    if (!sound)
        raise_alarm(&job.alarms->overlap, job.atoms[atom].id);
}

DC_KERNEL(md_coulomb) {
    add_coulomb<<<dc_md_blocks(job->count), DC_MD_THREADS, 0, dc_cuda_stream(device, stream)>>>(
        *job);
}
