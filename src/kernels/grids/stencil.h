/* One cell's step, in the one order of operations that gives the CPU and the GPU the same bits.
 *
 * Swapping a cell's two neighbours along an axis changes no bit either. So a mirror image beyond an
 * insulated face stays one, however many steps it takes by itself.
 *
 * C defines `real` before it includes this; CUDA gets templates. */
#pragma once

#include "kernels/grids/grid.h"

#ifdef __CUDACC__
#include "kernels/grids/quotient.cuh"

#define DC_ON_REALS template <class real> __device__ __forceinline__
#define DC_FMA(a, b, c) fma(real(a), real(b), real(c))
#define DC_DIVIDE(a, b, form) ((form)&DC_FORM_FAST_DIV ? fast_quotient((a), (b)) : (a) / (b))
#else
#define DC_DIVIDE(a, b, form) ((a) / (b))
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

/* A face's conductivity is the harmonic mean, 1 / (1 / 2k + 1 / 2k'). */
DC_ON_REALS real dc_inflow(const real *u, const real *medium, int64_t at, int64_t stride,
                           int form) {
    if (!(form & DC_FORM_MEDIUM))
        return form & DC_FORM_RATE ? 2
                                   : dc_second_difference(u[at - stride], u[at], u[at + stride]);
    const real low = form & DC_FORM_RATE ? -1 : u[at] - u[at - stride];
    const real high = form & DC_FORM_RATE ? 1 : u[at + stride] - u[at];
    return DC_DIVIDE(high, medium[at + stride] + medium[at], form) -
           DC_DIVIDE(low, medium[at] + medium[at - stride], form);
}

DC_ON_REALS real dc_add_axes(const dc_stencil_job *job, const real *u, int64_t at, int form,
                             real sum) {
    const real *medium = (const real *)job->medium;
    sum = DC_FMA(job->weight[2], dc_inflow(u, medium, at, 1, form), sum);
    if (form & DC_FORM_3D)
        sum = DC_FMA(job->weight[1], dc_inflow(u, medium, at, job->extent[2], form), sum);
    return DC_FMA(job->weight[0], dc_inflow(u, medium, at, job->extent[1] * job->extent[2], form),
                  sum);
}

DC_ON_REALS real dc_heat_cell(const dc_stencil_job *job, const real *u, int64_t at, int form) {
    real flow = dc_add_axes(job, u, at, form, (real)job->even_source);
    if (form & DC_FORM_SOURCE)
        flow = DC_FMA(job->source_weight, ((const real *)job->source)[at], flow);
    const real start = form & DC_FORM_RATE ? 0 : u[at];
    return form & DC_FORM_CAPACITY ? DC_FMA(((const real *)job->inverse_capacity)[at], flow, start)
                                   : start + flow;
}

/* Steps an active cell of any form except plain heat. */
DC_ON_REALS real dc_stencil_cell(const dc_stencil_job *job, const real *u, int64_t z, int64_t y,
                                 int64_t x, int form) {
    return dc_heat_cell(job, u, (z * job->extent[1] + y) * job->extent[2] + x, form);
}
