/* Pictures in a perceptual colour map. */
#pragma once

#include "base/arena.h"

/* A PNG of `levels`, which run from 0 (black) to 1 (pale yellow), top row first; or NULL, with
 * `error` set. Any thread may call it. */
const void *dc_png_encode(const float *levels, int width, int height, dc_arena *arena,
                          int64_t *bytes, dc_error *error);
