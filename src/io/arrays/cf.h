/* The attributes with which netCDF's conventions (CF) declare packed and missing values. */
#pragma once

#include "io/arrays/part.h"

/* Zeroed if there is none. */
typedef struct {
    int64_t count; /* of numbers; those beyond the room for them are not read */
    bool is_real;  /* by its type */
    double value[DC_MOST_FILL_VALUES];
    char text[64];
} dc_attribute;

typedef struct {
    const void *variable;
    dc_attribute (*attribute)(const void *variable, const char *name);
    bool has_default_fill; /* the library filled what was never written */
} dc_cf_variable;

/* What the netCDF library fills a variable of this type with; NaN for bytes, where the conventions
 * allow every value. */
double dc_netcdf_default_fill(dc_number_type type);

/* Completes the part's `type`. */
dc_status dc_cf_decode(dc_array_part *part, dc_cf_variable variable, dc_error *error);
