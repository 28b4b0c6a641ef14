#include "io/text/decimal.h"

#include <fast_float/fast_float.h>

/* The error code is of no use here: later versions set it for a number out of range, and earlier
 * ones do not, but all store the same value. */
const char *dc_read_decimal(const char *begin, const char *end, char point, double *value) {
    const fast_float::parse_options options(fast_float::chars_format::general, point);
    return fast_float::from_chars_advanced(begin, end, *value, options).ptr;
}
