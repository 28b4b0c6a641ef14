/* What the commands on arrays do with missing values. All of it happens on the host, and goes by
 * the value alone, so it holds for any format and any device. */
#pragma once

#include "base/missing.h"
#include "io/arrays/array.h"

/* Each takes a rectangle that has been read into `values`. None is collective. */

/* Names the first missing value. */
dc_status dc_refuse_missing(dc_view view, dc_rectangle rectangle, dc_rows values, dc_error *error);

void dc_missing_to_nan(dc_rectangle rectangle, dc_rows values);

static inline bool dc_is_left_out(double value, bool nan_too) {
    return nan_too ? isnan(value) : dc_is_missing(value);
}

/* Moves the values that are not left out to the front, and returns their number. The rest become
 * missing. */
int64_t dc_pack_present(void *reals, dc_precision precision, int64_t count, bool nan_too);
