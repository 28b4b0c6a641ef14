/* Where a rank's part of a periodic mesh lies in its memory.
 *
 * Values lie as [own x][y][z], in rows of 2 * `depth` reals. Modes lie as [x][own y][z], in rows of
 * `depth` complex numbers, and with the rank's own x last, since those need not travel. */
#pragma once

#include "base/precision.h"
#include "base/sizes.h"

typedef struct {
    dc_precision precision;
    int64_t size[3], depth; /* the cells along each axis, and size[2] / 2 + 1 */
    int rank, ranks;
    int holders;   /* the first ranks, which have values */
    dc_range x, y; /* of this rank's values, and of its modes; either may be empty */
} dc_mesh_layout;

/* The part of dc_split that holds an index. All of it must fit 32 bits. */
DC_INLINE int dc_part_holding(uint32_t total, uint32_t parts, uint32_t index) {
    const uint32_t share = total / parts, extra = total % parts;
    return (int)(index < extra * (share + 1) ? index / (share + 1) : (index - extra) / share);
}

/* The place of an index if the range `last` is moved to the end. */
DC_INLINE int64_t dc_place_with_last(int64_t index, dc_range last, int64_t total) {
    return index < last.first           ? index
           : index < dc_range_end(last) ? index + total - dc_range_end(last)
                                        : index - last.count;
}

/* The reals of one x's values. */
DC_INLINE int64_t dc_plane_reals(const dc_mesh_layout *layout) {
    return layout->size[1] * 2 * layout->depth;
}

/* The modes of one x. */
DC_INLINE int64_t dc_mode_columns(const dc_mesh_layout *layout) {
    return layout->y.count * layout->depth;
}

/* On this rank. */
DC_INLINE int64_t dc_mesh_modes(const dc_mesh_layout *layout) {
    return layout->size[0] * dc_mode_columns(layout);
}

/* Where one x's modes begin, in complex numbers. */
DC_INLINE int64_t dc_modes_of_x(const dc_mesh_layout *layout, int64_t x) {
    return dc_place_with_last(x, layout->x, layout->size[0]) * dc_mode_columns(layout);
}

/* In units of 2 pi over the side. */
DC_INLINE int64_t dc_wave_of(int64_t index, int64_t size) {
    return 2 * index > size ? index - size : index;
}

DC_INLINE int64_t dc_wave_norm2(const int64_t wave[3]) {
    return wave[0] * wave[0] + wave[1] * wave[1] + wave[2] * wave[2];
}

/* How many modes one stands for: the mesh leaves out the conjugates. */
DC_INLINE int dc_mode_copies(const dc_mesh_layout *layout, int64_t z) {
    return z && 2 * z != layout->size[2] ? 2 : 1;
}
