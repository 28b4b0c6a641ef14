/* The overlap of two lists of time intervals. */
#pragma once

#include <stdint.h>

typedef struct {
    double start, end;
} dc_interval;

/* The length that lies in both lists. Each is in rising order, and does not overlap itself. */
static inline double dc_overlap(const dc_interval *a, int64_t a_count, const dc_interval *b,
                                int64_t b_count) {
    double shared = 0;
    for (int64_t i = 0, j = 0; i < a_count && j < b_count; a[i].end < b[j].end ? i++ : j++) {
        double start = a[i].start > b[j].start ? a[i].start : b[j].start;
        double end = a[i].end < b[j].end ? a[i].end : b[j].end;
        shared += end > start ? end - start : 0;
    }
    return shared;
}
