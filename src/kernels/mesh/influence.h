/* Hockney and Eastwood's optimal influence function, in the form that suits differentiated splines
 * (Ballenegger, Cerdà and Holm 2012). For a Gaussian split its sums over aliases fall apart by
 * axis, so three short tables hold all of it. */
#pragma once

#include "base/exact_sum.h"
#include "device/kernel.h"
#include "kernels/mesh/layout.h"

/* For one wave number. With U the spline's transform, g the Gaussian, and sums over aliases: */
typedef struct {
    double gain;    /* sum(U^2 g) / sum(U^2)^2 */
    double k2;      /* sum(U^2 k^2) / sum(U^2) */
    double stretch; /* the derivative of log(gain) by the logarithm of the box's size */
} dc_influence_row;

typedef struct {
    dc_mesh_layout layout;
    void *modes;
    const dc_influence_row *rows[3]; /* by the wave number's magnitude */
    double factor;
    double of_mean;       /* the influence on the mode 0 */
    dc_exact_sum *virial; /* DC_MESH_TALLIES of them, or NULL */
} dc_influence_job;

/* An item is one column's modes of so many x. */
enum { DC_INFLUENCE_RUN = 8 };

DC_INLINE int64_t dc_influence_runs(const dc_influence_job *job) {
    return dc_ceil_div(job->layout.size[0], DC_INFLUENCE_RUN);
}

DC_INLINE int64_t dc_wave_magnitude(int64_t index, int64_t size) {
    return dc_min(index, size - index);
}

DC_INLINE void dc_apply_influence(const dc_influence_job *job, dc_precision precision, int64_t run,
                                  uint32_t column, int tally) {
    const dc_mesh_layout *layout = &job->layout;
    const int64_t y = layout->y.first + column / (uint32_t)layout->depth,
                  z = column % (uint32_t)layout->depth;
    const dc_influence_row b = job->rows[1][dc_wave_magnitude(y, layout->size[1])],
                           c = job->rows[2][z];
    const int64_t first = run * DC_INFLUENCE_RUN, count = layout->size[0] - first;
    double mode[DC_INFLUENCE_RUN][2], virial = 0;
    for (int i = 0; i < DC_INFLUENCE_RUN; i++)
        for (int part = 0; part < 2; part++)
            mode[i][part] = i < count
                                ? dc_real_at(job->modes, precision,
                                             2 * (dc_modes_of_x(layout, first + i) + column) + part)
                                : 0;
    for (int i = 0; i < DC_INFLUENCE_RUN; i++) {
        const int64_t x = first + i, at = 2 * (dc_modes_of_x(layout, x) + column);
        if (i >= count)
            continue;
        const dc_influence_row a = job->rows[0][dc_wave_magnitude(x, layout->size[0])];
        const double influence =
            x || y || z ? job->factor * b.gain * c.gain * a.gain / (a.k2 + (b.k2 + c.k2))
                        : job->of_mean;
        dc_real_set(job->modes, precision, at, influence * mode[i][0]);
        dc_real_set(job->modes, precision, at + 1, influence * mode[i][1]);
        if (job->virial)
            virial += influence * (mode[i][0] * mode[i][0] + mode[i][1] * mode[i][1]) *
                      (x || y || z ? 1 - (a.stretch + b.stretch + c.stretch) : 3);
    }
    if (job->virial)
        dc_sum_deposit(&job->virial[tally], virial * dc_mode_copies(layout, z) / 2);
}

DC_DECLARE_KERNEL(mesh_influence, dc_influence_job);
