#include "host/mesh/stencil.h"
#include "host/simd.h"

#include "kernels/mesh/stencil.h"

enum { MOST = DC_HIGHEST_SPLINE_ORDER };

#define INLINE static inline __attribute__((always_inline))

typedef struct {
    int64_t at[3][MOST]; /* the offsets of the cells along each axis */
    real weights[3][MOST], slopes[3][MOST];
    bool straight; /* it does not wrap along z */
} stencil;

INLINE void lay_stencil(const dc_assign_job *job, int order, const int cell[3],
                        const real fraction[3], stencil *stencil) {
    const int64_t strides[] = {dc_plane_reals(&job->layout), 2 * job->layout.depth, 1};
    DC_UNROLLED
    for (int axis = 0; axis < 3; axis++) {
        const int period = dc_period_along(job, axis);
        dc_spline(order, fraction[axis], stencil->weights[axis], stencil->slopes[axis]);
        for (int i = 0, at = cell[axis]; i < order; i++, at = dc_next_cell(at, period))
            stencil->at[axis][i] = at * strides[axis];
    }
    stencil->straight = cell[2] + order <= job->layout.size[2];
}

INLINE void deposit_with(const dc_assign_job *job, int order, dc_range planes) {
    const int64_t plane = dc_plane_reals(&job->layout), period = dc_period_along(job, 0);
    const dc_range own = {planes.first * plane, planes.count * plane};
    for (int64_t record = job->held.first; record < dc_range_end(job->held); record++) {
        int cell[3];
        real fraction[3];
        const real weight =
            dc_read_record(job, record, cell, fraction) * (real)(INT64_C(1) << DC_MESH_SUM_BITS);
        if (cell[0] + order <= period &&
            (cell[0] + order <= planes.first || cell[0] >= dc_range_end(planes)))
            continue;
        stencil stencil;
        lay_stencil(job, order, cell, fraction, &stencil);
        for (int i = 0; i < order; i++)
            for (int j = 0; j < order && dc_range_holds(own, stencil.at[0][i]); j++) {
                int64_t *row = (int64_t *)job->cells + stencil.at[0][i] + stencil.at[1][j];
                const real share = weight * stencil.weights[0][i] * stencil.weights[1][j];
                if (stencil.straight)
#pragma omp simd
                    for (int k = 0; k < order; k++)
                        row[cell[2] + k] += (int64_t)(share * stencil.weights[2][k]);
                else
                    for (int k = 0; k < order; k++)
                        row[stencil.at[2][k]] += (int64_t)(share * stencil.weights[2][k]);
            }
    }
}

INLINE void interpolate_with(const dc_assign_job *job, int order, dc_range records) {
    for (int64_t record = records.first; record < dc_range_end(records); record++) {
        int cell[3];
        real fraction[3], along_x[MOST] = {0}, along_y[MOST] = {0}, plain[MOST] = {0};
        const real weight = dc_read_record(job, record, cell, fraction);
        stencil stencil;
        lay_stencil(job, order, cell, fraction, &stencil);
        for (int i = 0; i < order; i++)
            for (int j = 0; j < order; j++) {
                const real *row = (const real *)job->cells + stencil.at[0][i] + stencil.at[1][j];
                const real both = stencil.weights[0][i] * stencil.weights[1][j],
                           by_x = stencil.slopes[0][i] * stencil.weights[1][j],
                           by_y = stencil.weights[0][i] * stencil.slopes[1][j];
                real wrapped[MOST];
                for (int k = 0; k < order && !stencil.straight; k++)
                    wrapped[k] = row[stencil.at[2][k]];
                const real *values = stencil.straight ? row + cell[2] : wrapped;
#pragma omp simd
                for (int k = 0; k < order; k++) {
                    along_x[k] += by_x * values[k];
                    along_y[k] += by_y * values[k];
                    plain[k] += both * values[k];
                }
            }
        real found[DC_RECORD_WORDS] = {0};
        for (int k = 0; k < order; k++) {
            found[0] += along_x[k] * stencil.weights[2][k];
            found[1] += along_y[k] * stencil.weights[2][k];
            found[2] += plain[k] * stencil.slopes[2][k];
            found[3] += plain[k] * stencil.weights[2][k];
        }
        dc_write_results(job, order, record, weight, stencil.weights, stencil.slopes, found);
    }
}

/* Calls the function with the order as a constant. */
#define WITH_ORDER(function, job, range)                                                           \
    ((job)->order == 3   ? function(job, 3, range)                                                 \
     : (job)->order == 4 ? function(job, 4, range)                                                 \
     : (job)->order == 5 ? function(job, 5, range)                                                 \
     : (job)->order == 6 ? function(job, 6, range)                                                 \
     : (job)->order == 7 ? function(job, 7, range)                                                 \
                         : function(job, 8, range))

static void deposit(const dc_assign_job *job, dc_range planes) {
    WITH_ORDER(deposit_with, job, planes);
}

static void interpolate(const dc_assign_job *job, dc_range records) {
    WITH_ORDER(interpolate_with, job, records);
}

const dc_stencil_loops DC_SIMD_TABLE = {deposit, interpolate};
