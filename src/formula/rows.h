/* Reads and checks a rank's rows of a table. Nothing here is collective. */
#pragma once

#include "io/arrays/array.h"
#include "kernels/formula/tiles.h"

/* Reads these columns into the fields from `field` on, with all threads. If `columns` is NULL they
 * are the first `count`. */
dc_status dc_row_tiles_read(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                            const int64_t *columns, int64_t count, dc_error *error);

/* Refuses the first NaN or missing value among those same fields, and with `advice`, which ends the
 * message, an infinite one too. */
dc_status dc_row_tiles_check(const dc_row_tiles *tiles, int64_t field, const dc_array *table,
                             const int64_t *columns, int64_t count, const char *advice,
                             dc_error *error);

/* Removes the rows that hold anything but finite numbers. */
void dc_row_tiles_drop(dc_row_tiles *tiles);
