/* For direct gravity under block steps: the bodies that are due are copied, in their order, into
 * tiles of their own, which feel all sources as test particles do. */
#pragma once

#include "kernels/particles/gravity_math.h"

typedef struct {
    dc_precision precision;
    const dc_body_tile *tiles;
    int64_t tile_count;
    const uint64_t *tag; /* for each slot */
    int resting;
    bool one_softening;
    int64_t *in_tile; /* how many are due in each; and then the lane of the first of those */
    int64_t *list;    /* for each lane: 1 + its body's slot, or 0 for one that only fills a gap */
    int64_t lanes;
    dc_block due;
    double *acceleration, acceleration_unit;
} dc_due_job;

/* The items of these two are the tiles. */

DC_INLINE void dc_due_count(const dc_due_job *job, int64_t tile) {
    const uint64_t *tag = job->tag + tile * dc_tile_size(job->precision);
    int count = 0;
    for (int lane = 0; lane < dc_tile_at(job->tiles, tile)->count; lane++)
        count += dc_is_due(tag[lane], job->resting);
    job->in_tile[tile] = count;
}

DC_INLINE void dc_due_list(const dc_due_job *job, int64_t tile) {
    const int64_t first = tile * dc_tile_size(job->precision),
                  end = first + dc_tile_at(job->tiles, tile)->count;
    int64_t place = job->in_tile[tile];
    for (int64_t slot = first; slot < end; slot++)
        if (dc_is_due(job->tag[slot], job->resting))
            job->list[place++] = 1 + slot;
}

/* The items are all lanes of the due bodies' tiles. */
DC_INLINE void dc_due_gather(const dc_due_job *job, int64_t item) {
    const int size = dc_tile_size(job->precision);
    const int64_t slot = dc_max(0, job->list[item] - 1);
    const dc_body_tile *from = dc_tile_at(job->tiles, slot / size);
    dc_body_tile *to = dc_tile_at(job->due.tiles, item / size);
    for (int field = 0; field < DC_TILE_FIELDS; field++)
        dc_tile_set(to, job->precision, field, (int)(item % size),
                    dc_tile_get(from, job->precision, field, (int)(slot % size)));
    if (item % size == 0) {
        const dc_body_tile header = {item,
                                     dc_min(size, job->lanes - item),
                                     -1,
                                     job->one_softening ? from->softening2 : -1,
                                     {0}};
        *to = header;
    }
}

/* Adds the sums to the accelerations, and clears them. The items are the lanes in use. */
DC_INLINE void dc_due_scatter(const dc_due_job *job, int64_t item) {
    const int size = dc_tile_size(job->precision);
    const int64_t words = dc_component_words(job->precision);
    for (int axis = 0; axis < 3; axis++) {
        const double sum = dc_take_sum(
            job->due.sums + (item / size * 3 + axis) * words + item % size, job->precision);
        if (job->list[item])
            job->acceleration[3 * (job->list[item] - 1) + axis] += sum * job->acceleration_unit;
    }
}

// clang-format off
#define DC_DUE_STEPS(X) \
    X(count, job->tile_count) X(list, job->tile_count) \
    X(gather, job->due.count * dc_tile_size(job->precision)) X(scatter, job->lanes)
// clang-format on

#define DC_DECLARE_DUE_STEP(name, items) DC_DECLARE_KERNEL(due_##name, dc_due_job);
DC_DUE_STEPS(DC_DECLARE_DUE_STEP)
