/* The cells that a record touches, and their weights. C defines `real` first. The order should be
 * a constant, so that the loops unroll. */
#pragma once

#include "kernels/mesh/assign.h"

#ifdef __CUDACC__
#define DC_ON_STENCILS template <class real> static __device__ __forceinline__
#define DC_UNROLLED _Pragma("unroll")
#else
#define DC_ON_STENCILS static inline __attribute__((always_inline))
#define DC_UNROLLED _Pragma("GCC unroll 8")
#endif

/* Returns the weight. The cell along x counts from this rank's first. */
DC_ON_STENCILS real dc_read_record(const dc_assign_job *job, int64_t index, int cell[3],
                                   real fraction[3]) {
    const int bits = job->fraction_bits;
    real weight;
    if (sizeof(real) == sizeof(float)) {
        const dc_single_record record = ((const dc_single_record *)job->records)[index];
        for (int axis = 0; axis < 3; axis++) {
            cell[axis] = (int)(record.place[axis] >> bits);
            fraction[axis] = (real)(record.place[axis] << (32 - bits)) * (real)0x1p-32;
        }
        weight = record.weight;
    } else {
        const dc_double_record record = ((const dc_double_record *)job->records)[index];
        for (int axis = 0; axis < 3; axis++) {
            cell[axis] = (int)(record.place[axis] >> bits);
            fraction[axis] =
                (real)(int64_t)(record.place[axis] << (64 - bits) >> 1) * (real)0x1p-63;
        }
        weight = (real)record.weight;
    }
    cell[0] -= (int)job->layout.x.first;
    return weight;
}

/* The recurrence of Cox and de Boor. The slopes are the weights' derivatives by the fraction. */
DC_ON_STENCILS void dc_spline(int order, real fraction, real *weights, real *slopes) {
    weights[0] = 1;
    DC_UNROLLED
    for (int degree = 1; degree < order; degree++) {
        const real share = (real)1 / (real)degree;
        weights[degree] = 0;
        DC_UNROLLED
        for (int i = degree; i >= 0; i--) {
            const real lower = i ? weights[i - 1] : 0;
            slopes[i] = lower - weights[i];
            weights[i] = share * (i == degree ? fraction * lower
                                  : i         ? (fraction + (real)(degree - i)) * lower +
                                            ((real)(i + 1) - fraction) * weights[i]
                                      : (1 - fraction) * weights[i]);
        }
    }
}

/* Along x only a lone holder wraps: the others have planes beyond their own. */
DC_INLINE int dc_period_along(const dc_assign_job *job, int axis) {
    return axis || job->layout.holders == 1 ? (int)job->layout.size[axis] : INT32_MAX;
}

DC_INLINE int dc_next_cell(int cell, int period) {
    return cell + 1 < period ? cell + 1 : 0;
}

/* Half the derivative of a unit weight's potential from itself along one axis. It adds that
 * potential to `potential`. */
DC_ON_STENCILS real dc_self_slope(int order, const double *self, const real *weights,
                                  const real *slopes, real *potential) {
    real slope = 0;
    DC_UNROLLED
    for (int apart = 1; apart < order; apart++) {
        real product = 0, change = 0;
        DC_UNROLLED
        for (int i = apart; i < order; i++) {
            product += weights[i] * weights[i - apart];
            change += slopes[i] * weights[i - apart] + weights[i] * slopes[i - apart];
        }
        *potential += 2 * (real)self[apart] * product;
        slope += (real)self[apart] * change;
    }
    return slope;
}

/* Stores what was interpolated, less the part of the point's own that varies within a cell. */
DC_ON_STENCILS void dc_write_results(const dc_assign_job *job, int order, int64_t index,
                                     real weight, real weights[3][DC_HIGHEST_SPLINE_ORDER],
                                     real slopes[3][DC_HIGHEST_SPLINE_ORDER], const real *found) {
    real *results = (real *)job->records + DC_RECORD_WORDS * index, own = -(real)job->self_mean;
    DC_UNROLLED
    for (int axis = 0; axis < 3; axis++)
        results[axis] = found[axis] - weight * dc_self_slope(order, job->self[axis], weights[axis],
                                                             slopes[axis], &own);
    results[3] = found[3] - weight * own;
}
