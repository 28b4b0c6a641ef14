/* Neighbour lists. Distances are in single precision here: a list may hold too many, never too few.
 */
#include "host/md/loops.h"

#if defined(DC_SIMD_AVX512) || defined(DC_SIMD_AVX2)
#include <immintrin.h>
#endif

enum { BATCH = 1024, WIDTH = DC_LIST_SLACK };

/* Some sites of the 27 cells, side by side. */
typedef struct {
    _Alignas(64) float coordinates[3][BATCH + WIDTH];
    _Alignas(64) uint32_t members[BATCH + WIDTH];
    int count;
} candidates;

/* Appends those of WIDTH candidates that are in reach, and counts them. It may write WIDTH entries.
 */
static inline int sift(const candidates *from, int first, const float centre[3], float reach2,
                       uint32_t self, uint32_t *to) {
#if defined(DC_SIMD_AVX512)
    __m512 r2 = _mm512_set1_ps(-reach2);
    for (int axis = 0; axis < 3; axis++) {
        const __m512 apart = _mm512_load_ps(from->coordinates[axis] + first) - centre[axis];
        r2 = _mm512_fmadd_ps(apart, apart, r2);
    }
    const __m512i members = _mm512_load_si512(from->members + first);
    const __mmask16 near = _mm512_mask_cmpneq_epi32_mask(
        _mm512_movepi32_mask(_mm512_castps_si512(r2)), members, _mm512_set1_epi32((int)self));
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi32(near, members));
    return __builtin_popcount(near);
#elif defined(DC_SIMD_AVX2)
    unsigned near = 0;
    for (int half = 0; half < WIDTH; half += 8) {
        __m256 r2 = _mm256_set1_ps(-reach2);
        for (int axis = 0; axis < 3; axis++) {
            const __m256 apart =
                _mm256_load_ps(from->coordinates[axis] + first + half) - centre[axis];
            r2 = _mm256_fmadd_ps(apart, apart, r2);
        }
        near |= (unsigned)_mm256_movemask_ps(r2) << half;
    }
    int count = 0;
    for (; near; near &= near - 1) {
        to[count] = from->members[first + __builtin_ctz(near)];
        count += to[count] != self;
    }
    return count;
#else
    int count = 0;
    for (int at = first; at < first + WIDTH; at++) {
        float r2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            const float apart = from->coordinates[axis][at] - centre[axis];
            r2 += apart * apart;
        }
        to[count] = from->members[at];
        count += (r2 < reach2) & (from->members[at] != self);
    }
    return count;
#endif
}

/* Offers the candidates to each atom of the cell, and drops them. */
static void offer(const dc_md_list_job *job, int64_t cell, candidates *batch) {
    const int total = batch->count;
    for (int at = total; at < total + WIDTH; at++) {
        batch->members[at] = 0;
        for (int axis = 0; axis < 3; axis++)
            batch->coordinates[axis][at] = INFINITY;
    }
    const float reach2 = job->reach * job->reach;
    const int64_t room = job->lists.stride - DC_LIST_SLACK;
    for (int32_t at = job->cell_starts[cell]; at < job->cell_starts[cell + 1]; at++) {
        const uint32_t self = dc_binned_members(job)[at], atom = self / DC_SITE_WORDS;
        const float centre[3] = {dc_binned_along(job, 0)[at], dc_binned_along(job, 1)[at],
                                 dc_binned_along(job, 2)[at]};
        uint32_t *list = job->lists.entries + atom * job->lists.stride;
        int64_t count = job->lists.counts[atom];
        for (int first = 0; first < total; first += WIDTH)
            count += sift(batch, first, centre, reach2, self, list + dc_min(count, room));
        job->lists.counts[atom] = (int32_t)count;
    }
    batch->count = 0;
}

static void gather(const dc_md_list_job *job, int64_t cell, int32_t first, int32_t end,
                   candidates *batch) {
    while (first < end) {
        const int count = (int)dc_min(end - first, BATCH - batch->count);
        memcpy(batch->members + batch->count, dc_binned_members(job) + first,
               count * sizeof(uint32_t));
        for (int axis = 0; axis < 3; axis++)
            memcpy(batch->coordinates[axis] + batch->count, dc_binned_along(job, axis) + first,
                   count * sizeof(float));
        first += count;
        batch->count += count;
        if (batch->count == BATCH)
            offer(job, cell, batch);
    }
}

static int64_t list_cell(const dc_md_list_job *job, int64_t cell) {
    const int32_t *starts = job->cell_starts;
    const int64_t atoms = starts[cell + 1] - starts[cell];
    if (!atoms)
        return 0;
    /* An inner cell holds no ghosts, and its atoms follow each other. */
    const int64_t first = dc_binned_members(job)[starts[cell]] / DC_SITE_WORDS;
    memset(job->lists.counts + first, 0, (size_t)atoms * sizeof *job->lists.counts);
    candidates batch;
    batch.count = 0;
    for (int64_t x = -1; x <= 1; x++)
        for (int64_t y = -1; y <= 1; y++) {
            const int64_t row =
                cell + (x * (job->cells.inner[1] + 2) + y) * (job->cells.inner[2] + 2);
            gather(job, cell, starts[row - 1], starts[row + 2], &batch);
        }
    offer(job, cell, &batch);

    const uint32_t far = (uint32_t)((job->count + job->ghosts) * DC_SITE_WORDS);
    int64_t most = 0;
    for (int64_t atom = first; atom < first + atoms; atom++) {
        const int64_t count = job->lists.counts[atom];
        uint32_t *end = job->lists.entries + atom * job->lists.stride +
                        dc_min(count, job->lists.stride - DC_LIST_SLACK);
        for (int i = 0; i < DC_LIST_PADDING; i++)
            end[i] = far;
        most = dc_max(most, count);
    }
    return most;
}

dc_list_loop DC_SIMD_TABLE = list_cell;
