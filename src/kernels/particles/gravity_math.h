/* The arithmetic that the CPU's and the GPU's gravity kernels share, one body at a time. */
#pragma once

#include "base/digits.h"
#include "kernels/particles/gravity.h"

#include <math.h>

/* A sum is a fixed-point number in limbs of 44 bits, each in an int64_t, with no carries. A limb of
 * one deposit is at most 2^43 in size, so the 2^19 deposits from the most source tiles that there
 * can be never overflow, in any order. In the frame's units a deposit may be up to 2^59 in single
 * and 2^99 in double, and is rounded to 2^-72 and 2^-120. */
#define DC_LIMB_RADIX 0x1p44

DC_INLINE double dc_top_limb_unit(dc_precision precision) {
    return precision == DC_SINGLE ? 0x1p16 : 0x1p56;
}

/* False for NaN too. */
DC_INLINE bool dc_fits_sum(double value, dc_precision precision) {
    return fabs(value) < dc_top_limb_unit(precision) * (DC_LIMB_RADIX / 2);
}

/* Takes the nearest multiple of `unit` out of `rest`, exactly, and returns it in units. Adding
 * 1.5 * 2^52 units leaves that integer in the low bits, with no conversion instruction. */
DC_INLINE int64_t dc_take_limb(double *rest, double unit) {
    double magic = 0x1.8p52 * unit, shifted = *rest + magic;
    *rest -= shifted - magic;
    return (int64_t)(dc_bits_of(shifted) - dc_bits_of(magic));
}

/* Reads and clears one sum. Its limbs lie `stride` apart, the heaviest first. */
DC_INLINE double dc_take_limbs(int64_t *limb, int64_t stride, dc_precision precision) {
    const int64_t radix = (int64_t)DC_LIMB_RADIX;
    double value = 0;
    int64_t carry = 0;
    /* Balanced digits: the lower ones are then too small to cancel the higher ones. */
    for (int k = dc_limbs(precision) - 1; k >= 0; k--) {
        int64_t digit = limb[k * stride] + carry;
        limb[k * stride] = 0;
        carry = k ? (digit + radix / 2) >> 44 : 0;
        value = value * (1 / DC_LIMB_RADIX) + (double)(digit - carry * radix);
    }
    return value * dc_top_limb_unit(precision);
}

DC_INLINE double dc_take_sum(int64_t *limb, dc_precision precision) {
    return dc_take_limbs(limb, dc_tile_size(precision), precision);
}

/* Keeps a coordinate apart from the padding. NaN stays NaN, and makes a fault. */
DC_INLINE double dc_short_of_padding(double scaled) {
    return scaled > DC_FAR / 4 ? DC_FAR / 4 : scaled < -DC_FAR / 4 ? -DC_FAR / 4 : scaled;
}

DC_INLINE int64_t dc_fill_tiles(const dc_fill_job *job) {
    return dc_ceil_div(job->bodies.count, dc_tile_size(job->precision));
}

/* Whether some bodies differ from the first of their tile. */
typedef struct {
    bool mass, softening;
} dc_unlike;

DC_INLINE dc_unlike dc_fill_lane(const dc_fill_job *job, int64_t tile_index, int lane) {
    const dc_precision precision = job->precision;
    const int64_t first = tile_index * dc_tile_size(precision), body = first + lane;
    dc_body_tile *tile = dc_tile_at(job->tiles, tile_index);
    dc_unlike unlike = {true, false};
    double mass = 0, length = 0;
    if (body < job->bodies.count) {
        length = job->softening ? job->softening[body] : job->common_softening;
        unlike.mass = job->mass[body] != job->mass[first];
        unlike.softening = job->softening && length != job->softening[first];
        mass = job->mass[body] / job->mass_unit;
        length = dc_short_of_padding(length / job->length_unit);
    } else {
        for (int axis = 0; axis < 3; axis++)
            dc_tile_set(tile, precision, axis, lane, DC_FAR);
    }
    dc_tile_set(tile, precision, DC_MASS, lane, mass);
    dc_tile_set(tile, precision, DC_SOFTENING2, lane, length * length);
    return unlike;
}

/* After the tile's first lane. */
DC_INLINE void dc_fill_header(const dc_fill_job *job, int64_t tile_index, dc_unlike unlike) {
    const dc_precision precision = job->precision;
    const int64_t before = tile_index * dc_tile_size(precision);
    dc_body_tile *tile = dc_tile_at(job->tiles, tile_index);
    const dc_body_tile header = {job->bodies.first + before,
                                 dc_min(dc_tile_size(precision), job->bodies.count - before),
                                 unlike.mass ? -1 : dc_tile_get(tile, precision, DC_MASS, 0),
                                 unlike.softening ? -1
                                                  : dc_tile_get(tile, precision, DC_SOFTENING2, 0),
                                 {0}};
    *tile = header;
}

DC_INLINE void dc_drift_lane(const dc_tile_drift_job *job, int64_t tile_index, int lane, int axis) {
    const int64_t body = tile_index * dc_tile_size(job->precision) + lane;
    const double position = dc_drift(&job->drift, 3 * body, axis);
    dc_tile_set(dc_tile_at(job->tiles, tile_index), job->precision, axis, lane,
                dc_short_of_padding((position - job->centre[axis]) * job->inverse_length));
}

/* The components are the three axes, and then the potential. */
DC_INLINE void dc_kick_lane(const dc_tile_kick_job *job, int64_t tile_index, int lane,
                            int component) {
    const dc_precision precision = job->shape.precision;
    const int64_t body = tile_index * dc_tile_size(precision) + lane;
    const double sum = dc_take_sum(job->block.sums + tile_index * dc_tile_words(job->shape) +
                                       component * dc_component_words(precision) + lane,
                                   precision);
    if (component == 3)
        job->potential[body] = 0 - sum * job->potential_unit;
    else
        job->kick.bodies.motion.acceleration[3 * body + component] += sum * job->acceleration_unit;
    if (component < 3 && job->kick.kick > 0)
        dc_kick(&job->kick, 3 * body, component);
}

/* The pair to blame when the force of `sources` on one body does not fit: the nearest source. */
DC_INLINE uint64_t dc_blame_pair(const dc_body_tile *tile, int lane, const dc_body_tile *sources,
                                 dc_precision precision) {
    double nearest = INFINITY, own = dc_tile_get(tile, precision, DC_SOFTENING2, lane);
    int64_t blamed = sources->first;
    for (int other = 0; other < sources->count; other++) {
        double distance2 = fmax(own, dc_tile_get(sources, precision, DC_SOFTENING2, other));
        for (int axis = 0; axis < 3; axis++) {
            double gap = dc_tile_get(sources, precision, axis, other) -
                         dc_tile_get(tile, precision, axis, lane);
            distance2 += gap * gap;
        }
        if (distance2 < nearest && sources->first + other != tile->first + lane) {
            nearest = distance2;
            blamed = sources->first + other;
        }
    }
    return (uint64_t)(tile->first + lane) << DC_SOURCE_BITS | (uint64_t)blamed;
}

/* A launch numbers its pairs of tiles in a grid, of which a few places stay empty. */
DC_INLINE int64_t dc_pair_grid_width(const dc_pair_job *job) {
    if (job->pairing == DC_PAIRS_TRIANGLE)
        return job->rows.count / 2 + 1;
    if (job->pairing == DC_PAIRS_EVEN || job->pairing == DC_PAIRS_ODD)
        return (job->columns.count + 1) / 2;
    return job->columns.count;
}

/* The tiles at one place of that grid; false for an empty one. */
DC_INLINE bool dc_pair_at(const dc_pair_job *job, int64_t down, int64_t across, int64_t *row,
                          int64_t *column) {
    *row = down;
    *column = across;
    if (job->pairing == DC_PAIRS_EVEN || job->pairing == DC_PAIRS_ODD) {
        *column = 2 * across + ((down + (job->pairing == DC_PAIRS_ODD)) & 1);
        return *column < job->columns.count;
    }
    if (job->pairing != DC_PAIRS_TRIANGLE)
        return true;
    /* Each tile meets itself and the half of the others that follow it round a circle. */
    int64_t tiles = job->rows.count;
    *column = down + across;
    if (*column < tiles)
        return true;
    *row = *column - tiles;
    *column = down;
    return 2 * across != tiles;
}
