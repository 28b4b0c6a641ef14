/* The steps of a mesh's Fourier transform.
 *
 * It goes through a scratch array in chunks: first of planes, along y and z, and then of columns,
 * along x. A chunk's shape does not depend on the number of ranks, so neither do the bits. */
#pragma once

#include "device/kernel.h"
#include "kernels/mesh/layout.h"

/* An assignment's integers count in units of 2 to minus this power. */
enum { DC_MESH_SUM_BITS = 61 };

typedef enum {
    DC_MESH_SUMS,    /* as the values, but integers */
    DC_MESH_VALUES,  /* the chunk is of planes */
    DC_MESH_TRANSIT, /* planes of modes, as [rank][own x][its y][z], with this rank last */
    DC_MESH_MODES    /* the chunk is of columns */
} dc_mesh_form;

/* On the host. It starts zeroed, and a back end may keep its plans in it. */
typedef struct dc_fft_plans {
    void (*release)(struct dc_fft_plans *plans);
    void *state;
} dc_fft_plans;

typedef struct {
    dc_mesh_layout layout;
    int64_t chunk_planes, chunk_columns;
    void *scratch;
    const void *host_fft; /* the CPU's library, or NULL */
    dc_fft_plans *plans;

    dc_mesh_form form;
    void *memory;
    dc_range chunk; /* of this rank's planes or columns; the last may be short */
    bool inverse;
} dc_transform_job;

/* Of the scratch array, and the complex numbers in each. */
DC_INLINE int64_t dc_scratch_rows(const dc_transform_job *job) {
    return job->form == DC_MESH_MODES ? job->layout.size[0]
                                      : job->chunk.count * job->layout.size[1];
}

DC_INLINE int64_t dc_scratch_width(const dc_transform_job *job) {
    return job->form == DC_MESH_MODES ? job->chunk_columns : job->layout.depth;
}

/* The pairs of numbers in `memory` that belong to a row of the scratch array. */
DC_INLINE dc_range dc_row_in_memory(const dc_transform_job *job, uint32_t row) {
    const dc_mesh_layout *layout = &job->layout;
    const uint32_t ny = (uint32_t)layout->size[1];
    dc_range pairs = {(job->chunk.first * ny + row) * layout->depth, layout->depth};
    if (job->form == DC_MESH_MODES) {
        pairs.first = dc_modes_of_x(layout, row) + job->chunk.first;
        pairs.count = job->chunk.count;
    } else if (job->form == DC_MESH_TRANSIT && layout->ranks > 1) {
        const uint32_t y = row % ny, ranks = (uint32_t)layout->ranks;
        const dc_range its = dc_split(ny, ranks, dc_part_holding(ny, ranks, y));
        pairs.first = (dc_place_with_last(its.first, layout->y, ny) * layout->x.count +
                       (job->chunk.first + row / ny) * its.count + y - its.first) *
                      layout->depth;
    }
    return pairs;
}

/* From `memory` to the scratch array, and back. */
DC_DECLARE_KERNEL(mesh_load, dc_transform_job);
DC_DECLARE_KERNEL(mesh_store, dc_transform_job);

/* Transforms the scratch array in place. An empty chunk only makes the plans. */
DC_DECLARE_KERNEL(mesh_fft, dc_transform_job);
