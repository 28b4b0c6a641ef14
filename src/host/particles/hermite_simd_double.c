/* One target and one tile of sources on one core. Compiled for each instruction set, in double. */
#include "host/particles/hermite.h"
#include "host/simd.h"
#include "kernels/particles/gravity_math.h"
#include "kernels/particles/spline.h"

static inline __attribute__((always_inline)) void meet(const dc_hermite_tile *tile, int count,
                                                       bool holds_target, int itself, bool spline,
                                                       const dc_target *target,
                                                       double total[DC_HERMITE_SUMS]) {
    vector sum[DC_HERMITE_SUMS] = {{0}};
    for (int first = 0; first < count; first += LANES) {
        vector source[DC_LANE_FIELDS];
        for (int field = 0; field < DC_LANE_FIELDS; field++)
            source[field] = *(const vector *)&tile->field[field][first];
        vector mass = source[DC_LANE_MASS], gap[3], drift[3], approach = {0};
        const vector softening2 = larger(source[DC_LANE_SOFTENING2], splat(target->softening2));
        const vector reach2 = dc_spline_reach2(softening2);
        vector r2 = spline ? splat(0) : softening2;
        if (holds_target && first == itself / LANES * LANES) {
            vector mask = {0};
            mask[itself % LANES] = 1;
            mass -= mass * mask;
            r2 += mask;
        }
        for (int axis = 0; axis < 3; axis++) {
            gap[axis] = (source[DC_LANE_POSITION + axis] - target->position[axis]) +
                        (source[DC_LANE_RESIDUAL + axis] - target->residual[axis]);
            drift[axis] = source[DC_LANE_VELOCITY + axis] - target->velocity[axis];
            r2 = mul_add(gap[axis], gap[axis], r2);
            approach = mul_add(gap[axis], drift[axis], approach);
        }
        vector inverse = invert(spline ? larger(reach2, r2) : r2).plain,
               inverse2 = inverse * inverse;
        vector depth = mass * inverse, pull = depth * inverse2, turn = -3 * approach * inverse2;
        sum[DC_SUM_CLOSING] = mul_add(turn * turn, turn * turn, sum[DC_SUM_CLOSING]);
        if (spline && any_below(r2, reach2)) {
            vector shape[DC_SHAPES];
            dc_spline_shapes(r2, reach2, inverse, shape);
            depth *= shape[DC_SHAPE_DEPTH];
            pull *= shape[DC_SHAPE_PULL];
            turn *= shape[DC_SHAPE_TIDE] / shape[DC_SHAPE_PULL];
        }
        for (int axis = 0; axis < 3; axis++) {
            vector *acceleration = &sum[DC_SUM_ACCELERATION + axis],
                   *jerk = &sum[DC_SUM_JERK + axis];
            *acceleration = mul_add(pull, gap[axis], *acceleration);
            *jerk = mul_add(pull, mul_add(turn, gap[axis], drift[axis]), *jerk);
        }
        sum[DC_SUM_DEPTH] += depth;
    }
    for (int c = 0; c < DC_HERMITE_SUMS; c++)
        total[c] = lane_sum(sum[c]);
    total[DC_SUM_CLOSING] = dc_closing_deposit(total[DC_SUM_CLOSING]);
}

dc_tile_pull DC_SIMD_TABLE;

void DC_SIMD_TABLE(const dc_hermite_tile *tile, int count, int64_t itself, bool spline,
                   const dc_target *target, dc_target_sums *sums) {
    double total[DC_HERMITE_SUMS] = {0};
    const bool holds_target = itself >= 0 && itself < count;
    if (spline)
        meet(tile, count, holds_target, holds_target ? (int)itself : 0, true, target, total);
    else if (holds_target)
        meet(tile, count, true, (int)itself, false, target, total);
    else
        meet(tile, count, false, 0, false, target, total);
    bool fits = true;
    for (int c = 0; c < DC_HERMITE_SUMS; c++)
        fits &= dc_fits_sum(total[c], DC_DOUBLE);
    if (!fits) {
        sums->unfit++;
        return;
    }
    double unit = dc_top_limb_unit(DC_DOUBLE);
#pragma GCC unroll 5
    for (int limb = 0; limb < DC_LIMBS_DOUBLE; limb++) {
#pragma omp simd
        for (int c = 0; c < DC_HERMITE_SUMS; c++)
            sums->limb[limb][c] += dc_take_limb(&total[c], unit);
        unit *= 1 / DC_LIMB_RADIX;
    }
}
