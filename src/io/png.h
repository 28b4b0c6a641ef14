/* PNG files in memory. Each function returns the bytes; or NULL, with `error` set. Any thread may
 * call them. */
#pragma once

#include "base/arena.h"
#include "io/picture/canvas.h"

/* The levels run from 0 to 1, top row first, and become the indices of the map's palette. */
const void *dc_png_of_levels(const float *levels, int width, int height, dc_colour_map map,
                             dc_arena *arena, int64_t *bytes, dc_error *error);

/* The same, from black to pale yellow. */
static inline const void *dc_png_encode(const float *levels, int width, int height, dc_arena *arena,
                                        int64_t *bytes, dc_error *error) {
    return dc_png_of_levels(levels, width, height, DC_SEQUENTIAL, arena, bytes, error);
}

const void *dc_png_of_canvas(const dc_canvas *canvas, dc_arena *arena, int64_t *bytes,
                             dc_error *error);
