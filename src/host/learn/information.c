#include "kernels/learn/information.h"

#include <string.h>

/* The second columns that a thread counts at once: a line of the cache. */
enum { WIDTH = 64 };

static void sum_pairs(const dc_information_job *job, int64_t first, dc_range seconds) {
    const int32_t *ends = job->lists + first * dc_bin_list_length(job), *rows = ends + job->bins;
    uint32_t counts[DC_MOST_BINS][WIDTH];
    int64_t sums[WIDTH] = {0};
    for (int bin = 0, at = 0; bin < job->bins; bin++) {
        memset(counts, 0, (size_t)job->bins * sizeof *counts);
        for (; at < ends[bin]; at++) {
            const uint8_t *codes = job->codes + rows[at] * job->columns + seconds.first;
#pragma GCC unroll 4
            for (int64_t k = 0; k < seconds.count; k++)
                counts[codes[k]][k]++;
        }
        for (int other = 0; other < job->bins; other++)
            for (int64_t k = 0; k < seconds.count; k++)
                sums[k] += job->terms[counts[other][k]];
    }
    memcpy(job->sums + first * job->columns + seconds.first, sums,
           (size_t)seconds.count * sizeof *sums);
}

DC_KERNEL(information_sums) {
#pragma omp parallel for collapse(2) schedule(dynamic)
    for (int64_t left = 0; left < job->columns; left += WIDTH)
        for (int64_t first = 0; first < job->firsts; first++)
            sum_pairs(job, first, (dc_range){left, dc_min(WIDTH, job->columns - left)});
}
