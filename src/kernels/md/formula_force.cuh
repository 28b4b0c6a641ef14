/* Compiled at run time, after a dc_card_formula that gives -dV/dr / r. */
#include "kernels/md/lists.cuh"

extern "C" __global__ void __launch_bounds__(DC_MD_THREADS)
    dc_kernel(const __grid_constant__ dc_md_pair_job job) {
    const int atom = own_atom(job);
    if (atom < 0)
        return;
    const dc_card_formula formula(job.potential.pull.known);
    const double closest2 = job.potential.rows->closest2[0];
    dc_wide_sum sums[3] = {};
    bool sound = true;
    each_neighbour(job, load_site(job.sites + atom), atom, job.potential.rows->cutoff2[0],
                   [&](const dc_site &, const double apart[3], double r2) {
                       const dc_number r = sqrt(dc_number(r2));
                       dc_number pull;
                       formula([&](int) { return r; }, &pull);
                       sound &= r2 >= closest2 && fabs(pull * r) < dc_number(DC_WIDE_RANGE);
                       for (int axis = 0; axis < 3; axis++)
                           dc_wide_add(&sums[axis], pull * apart[axis]);
                   });
    for (int axis = 0; axis < 3; axis++)
        job.forces[3 * int64_t(atom) + axis] = dc_wide_value(sums[axis]);
    if (!sound)
        raise_alarm(&job.alarms->overlap, job.atoms[atom].id);
}
