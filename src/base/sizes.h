/* 64-bit sizes, ranges, and the even split of a range. */
#pragma once

#include "base/inline.h"

#include <stdbool.h>
#include <stdint.h>

#define DC_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define DC_KIB INT64_C(1024)
#define DC_MIB (1024 * DC_KIB)
#define DC_GIB (1024 * DC_MIB)

typedef struct {
    int64_t first, count;
} dc_range;

DC_INLINE int64_t dc_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

DC_INLINE int64_t dc_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

DC_INLINE int64_t dc_ceil_div(int64_t a, int64_t b) {
    return a / b + (a % b > 0);
}

/* a * b for sizes that come from a file. It saturates, so a later comparison refuses it. */
static inline int64_t dc_size_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

DC_INLINE int64_t dc_range_end(dc_range range) {
    return range.first + range.count;
}

DC_INLINE bool dc_range_holds(dc_range range, int64_t index) {
    return index >= range.first && index < dc_range_end(range);
}

DC_INLINE dc_range dc_range_overlap(dc_range a, dc_range b) {
    int64_t first = dc_max(a.first, b.first);
    dc_range overlap = {first, dc_max(0, dc_min(dc_range_end(a), dc_range_end(b)) - first)};
    return overlap;
}

DC_INLINE dc_range dc_range_grown(dc_range range, int64_t margin) {
    dc_range grown = {range.first - margin, range.count + 2 * margin};
    return grown;
}

/* Part `index` of `total` items in `parts` parts. The first parts take the remainder. */
DC_INLINE dc_range dc_split(int64_t total, int64_t parts, int64_t index) {
    int64_t share = total / parts, extra = total % parts;
    dc_range part = {index * share + dc_min(index, extra), share + (index < extra)};
    return part;
}

DC_INLINE dc_range dc_split_range(dc_range range, int64_t parts, int64_t index) {
    dc_range part = dc_split(range.count, parts, index);
    part.first += range.first;
    return part;
}
