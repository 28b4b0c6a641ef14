/* The partition step of quickselect and quicksort. It is inlined, and so is the comparison. */
#pragma once

#include "base/sizes.h"

#include <string.h>

enum { DC_LARGEST_PARTITIONED_ITEM = 64 };

typedef bool dc_precedes(const void *a, const void *b);

/* Moves the items before the pivot, or those not after it, to the front, and counts them. It has no
 * branch on the values, which would be mispredicted half of the time. */
static inline __attribute__((always_inline)) int64_t
dc_partition_by(void *items, int64_t count, size_t size, dc_precedes *precedes, const void *pivot,
                bool with_equals) {
    _Alignas(16) char item[DC_LARGEST_PARTITIONED_ITEM], other[sizeof item];
    char *const all = items;
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        memcpy(item, all + i * size, size);
        memcpy(other, all + front * size, size);
        memcpy(all + i * size, other, size);
        memcpy(all + front * size, item, size);
        front += with_equals ? !precedes(pivot, item) : precedes(item, pivot);
    }
    return front;
}

/* Splits one or more items at a pseudo-random pivot, and returns where its equals then lie. */
static inline __attribute__((always_inline)) dc_range
dc_partition(void *items, int64_t count, size_t size, dc_precedes *precedes) {
    _Alignas(16) char pivot[DC_LARGEST_PARTITIONED_ITEM];
    const uint64_t scrambled = (uint64_t)count * UINT64_C(6364136223846793005) >> 16;
    memcpy(pivot, (char *)items + scrambled % (uint64_t)count * size, size);
    const int64_t before = dc_partition_by(items, count, size, precedes, pivot, false);
    return (dc_range){before, dc_partition_by((char *)items + before * size, count - before, size,
                                              precedes, pivot, true)};
}
