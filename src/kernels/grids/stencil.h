/* One cell's step, in the one order of operations that gives the CPU and the GPU the same bits.
 *
 * Swapping a cell's two neighbours along an axis changes no bit either. So a mirror image beyond an
 * insulated face stays one, however many steps it takes by itself.
 *
 * C defines `real` before it includes this; CUDA gets templates. */
#pragma once

#include "kernels/grids/grid.h"

#ifdef __CUDACC__
#define DC_ON_REALS template <class real> __device__ __forceinline__
#define DC_FMA(a, b, c) fma(real(a), real(b), real(c))
#else
#define DC_ON_REALS static inline __attribute__((always_inline))
#define DC_FMA(a, b, c)                                                                            \
    _Generic((real)0, float : fmaf, double : fma)((real)(a), (real)(b), (real)(c))
#endif

/* This uses differences and not a weighted sum, whose weights would add up to 1 only to rounding,
 * so that the total heat would drift. */
DC_ON_REALS real dc_second_difference(real low, real centre, real high) {
    return DC_FMA(-2, centre, low + high);
}

/* Adds one axis of plain heat. The axes go from the last to the first, and `sum` starts as the
 * centre. */
DC_ON_REALS real dc_diffuse(real sum, real weight, real low, real centre, real high) {
    return DC_FMA(weight, dc_second_difference(low, centre, high), sum);
}

/* From the high cell into the low one. A face's conductivity is the harmonic mean,
 * 1 / (1 / 2k + 1 / 2k'). */
DC_ON_REALS real dc_face_flow(real low, real high, real low_medium, real high_medium) {
    return (high - low) / (high_medium + low_medium);
}

DC_ON_REALS real dc_inflow(const real *u, const real *medium, int64_t at, int64_t stride,
                           int form) {
    const bool rate = form & DC_FORM_RATE;
    const real low = rate ? 1 : u[at - stride], centre = rate ? 0 : u[at],
               high = rate ? 1 : u[at + stride];
    if (!(form & DC_FORM_MEDIUM))
        return dc_second_difference(low, centre, high);
    return dc_face_flow(centre, high, medium[at], medium[at + stride]) -
           dc_face_flow(low, centre, medium[at - stride], medium[at]);
}

/* The step of the cell `at`, from what flows into it along each axis. */
DC_ON_REALS real dc_heat_update(const dc_stencil_job *job, int64_t at, real u, real inflow_0,
                                real inflow_1, real inflow_2, int form) {
    real flow = DC_FMA(job->weight[2], inflow_2, job->even_source);
    if (form & DC_FORM_3D)
        flow = DC_FMA(job->weight[1], inflow_1, flow);
    flow = DC_FMA(job->weight[0], inflow_0, flow);
    if (form & (DC_FORM_SOURCE | DC_FORM_LOSS)) {
        real gain = form & DC_FORM_SOURCE ? ((const real *)job->source)[at] : 0;
        if (form & DC_FORM_LOSS)
            gain = DC_FMA(((const real *)job->loss)[at], form & DC_FORM_RATE ? 1 : -u, gain);
        flow = DC_FMA(job->source_weight, gain, flow);
    }
    const real start = form & DC_FORM_RATE ? 0 : u;
    return form & DC_FORM_CAPACITY ? DC_FMA(((const real *)job->inverse_capacity)[at], flow, start)
                                   : start + flow;
}

DC_ON_REALS real dc_heat_cell(const dc_stencil_job *job, const real *u, int64_t at, int form) {
    const real *medium = (const real *)job->medium;
    return dc_heat_update(job, at, u[at],
                          dc_inflow(u, medium, at, job->extent[1] * job->extent[2], form),
                          form & DC_FORM_3D ? dc_inflow(u, medium, at, job->extent[2], form) : 0,
                          dc_inflow(u, medium, at, 1, form), form);
}

/* Steps an active cell of any form except plain heat. */
DC_ON_REALS real dc_stencil_cell(const dc_stencil_job *job, const real *u, int64_t z, int64_t y,
                                 int64_t x, int form) {
    return dc_heat_cell(job, u, (z * job->extent[1] + y) * job->extent[2] + x, form);
}
