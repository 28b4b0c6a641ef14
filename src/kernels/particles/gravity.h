/* The kernels of direct gravity, and the memory that they work on.
 *
 * Bodies are cut into tiles by global index. A pair of tiles is summed in floating point, always in
 * the same order, and the partial sums are deposited into integers. Integers commute, so it does
 * not matter which rank or thread takes which pair of tiles. */
#pragma once

#include "base/precision.h"
#include "base/sizes.h"
#include "device/kernel.h"
#include "kernels/particles/external.h"

enum { DC_TILE_SINGLE = 512, DC_TILE_DOUBLE = 256 };
enum { DC_LIMBS_SINGLE = 3, DC_LIMBS_DOUBLE = 5 };

/* A tile is this header, then one array of floats or doubles for each dc_tile_field. All values are
 * in the frame's units. Tiles hold no pointers, so they travel between ranks as bytes. */
typedef struct {
    int64_t first;       /* the index of its first body, among the sources and then the targets */
    int64_t count;       /* the other lanes are padding: no mass, and far away */
    double mass;         /* that of every body, if the tile is full and they agree; else -1 */
    double softening2;   /* the same for the square of the softening, full or not */
    int64_t reserved[4]; /* keeps the arrays on cache lines */
} dc_body_tile;

typedef enum { DC_X, DC_Y, DC_Z, DC_MASS, DC_SOFTENING2, DC_TILE_FIELDS } dc_tile_field;

/* Where padding lies. Its square fits a float, and its inverse cube rounds to nothing. */
#define DC_FAR 0x1p60

DC_INLINE int dc_tile_size(dc_precision precision) {
    return precision == DC_SINGLE ? (int)DC_TILE_SINGLE : (int)DC_TILE_DOUBLE;
}

/* In bytes. Both precisions fill the same room. */
enum { DC_FIELD_BYTES = DC_TILE_SINGLE * sizeof(float) };
enum { DC_TILE_BYTES = sizeof(dc_body_tile) + (int64_t)DC_TILE_FIELDS * DC_FIELD_BYTES };

DC_INLINE dc_body_tile *dc_tile_at(const dc_body_tile *tiles, int64_t index) {
    return (dc_body_tile *)((const char *)tiles + index * DC_TILE_BYTES);
}

DC_INLINE void *dc_tile_array(const dc_body_tile *tile, int field) {
    return (char *)(tile + 1) + (int64_t)field * DC_FIELD_BYTES;
}

DC_INLINE double dc_tile_get(const dc_body_tile *tile, dc_precision precision, int field,
                             int lane) {
    return dc_real_at(dc_tile_array(tile, field), precision, lane);
}

DC_INLINE void dc_tile_set(dc_body_tile *tile, dc_precision precision, int field, int lane,
                           double value) {
    dc_real_set(dc_tile_array(tile, field), precision, lane, value);
}

/* What an evaluation computes. It fixes the layout of the sums: [tile][component][limb][lane]. */
typedef struct {
    dc_precision precision;
    int components; /* 3, or 4 with the potential */
} dc_sum_shape;

DC_INLINE int dc_limbs(dc_precision precision) {
    return precision == DC_SINGLE ? (int)DC_LIMBS_SINGLE : (int)DC_LIMBS_DOUBLE;
}

DC_INLINE int64_t dc_component_words(dc_precision precision) {
    return (int64_t)dc_limbs(precision) * dc_tile_size(precision);
}

DC_INLINE int64_t dc_tile_words(dc_sum_shape shape) {
    return shape.components * dc_component_words(shape.precision);
}

DC_INLINE int64_t dc_sum_bytes(dc_sum_shape shape, int64_t tiles) {
    return tiles * dc_tile_words(shape) * (int64_t)sizeof(int64_t);
}

/* Consecutive tiles and their sums. */
typedef struct {
    const dc_body_tile *tiles;
    int64_t *sums;
    int64_t count;
} dc_block;

/* The earliest pair whose force did not fit the sums. All ones while there is none. */
typedef struct {
    uint64_t step;
    uint64_t pair; /* body << DC_SOURCE_BITS | source */
} dc_fault;

enum { DC_SOURCE_BITS = 27 };

typedef enum {
    DC_PAIRS_ALL,      /* every row tile with every column tile, and both feel it */
    DC_PAIRS_EVEN,     /* the half of those where row + column is even */
    DC_PAIRS_ODD,      /* the other half */
    DC_PAIRS_TRIANGLE, /* the rows are the columns: each pair once */
    DC_PAIRS_ONE_SIDED /* the rows are massless, and the columns have no sums */
} dc_pairing;

/* The tile with the lower global index must be the row: that fixes the order of the arithmetic. */
typedef struct {
    dc_sum_shape shape;
    dc_pairing pairing;
    bool spline; /* the softening's kernel; else Plummer's */
    dc_block rows, columns;
    dc_fault *fault;
    int64_t step;
} dc_pair_job;

/* Makes tiles of consecutive bodies, with all but their coordinates, which each drift sets. */
typedef struct {
    dc_precision precision;
    dc_body_tile *tiles;
    dc_range bodies;
    const double *mass, *softening; /* in the user's units; the second may be NULL */
    double common_softening;
    double mass_unit, length_unit;
} dc_fill_job;

/* The leapfrog's drift, and the new positions into the tiles. Body `lane` of tile `t` has the
 * triple at t * tile size + lane, here and below. */
typedef struct {
    dc_precision precision;
    dc_body_tile *tiles;
    int64_t tile_count;
    dc_drift_job drift;
    double centre[3], inverse_length; /* the frame */
} dc_tile_drift_job;

/* Adds the sums to the accelerations and clears them. The leapfrog's kick follows, unless it is 0.
 */
typedef struct {
    dc_sum_shape shape;
    dc_block block;
    dc_kick_job kick;
    double *potential; /* with 4 components */
    double acceleration_unit, potential_unit;
} dc_tile_kick_job;

/* Adds sums from another rank. It may run beside gravity_pairs on the same sums. */
typedef struct {
    int64_t *sums;
    const int64_t *other;
    int64_t words;
} dc_merge_job;

/* Tiles from a rank whose card has failed may hold any bytes. This keeps their headers from leading
 * gravity_pairs outside its memory, until the ranks agree on the failure. */
typedef struct {
    dc_precision precision;
    dc_body_tile *tiles;
    int64_t count;
} dc_admit_job;

DC_INLINE void dc_admit_tile(const dc_admit_job *job, int64_t index) {
    dc_body_tile *tile = dc_tile_at(job->tiles, index);
    if (tile->first < 0 || tile->count < 1 || tile->count > dc_tile_size(job->precision)) {
        tile->first = 0;
        tile->count = 1;
    }
}

DC_DECLARE_KERNEL(gravity_fill, dc_fill_job);
DC_DECLARE_KERNEL(gravity_drift, dc_tile_drift_job);
DC_DECLARE_KERNEL(gravity_pairs, dc_pair_job);
DC_DECLARE_KERNEL(gravity_merge, dc_merge_job);
DC_DECLARE_KERNEL(gravity_admit, dc_admit_job);
DC_DECLARE_KERNEL(gravity_kick, dc_tile_kick_job);
