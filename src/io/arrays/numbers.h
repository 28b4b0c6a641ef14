/* How a file stores its numbers. */
#pragma once

#include "base/precision.h"

#include <stdbool.h>

enum { DC_MOST_FILL_VALUES = 16 };

/* What a file declares about its stored numbers. Start from dc_plain_coding. */
typedef struct {
    double scale, offset; /* the value is stored * scale + offset */
    bool excess;          /* an unsigned integer was stored as a signed one, less half its range */
    /* The rest tells which stored numbers stand for missing values. */
    double least, most; /* that are valid */
    int marks;
    double mark[DC_MOST_FILL_VALUES]; /* NaN stands for any NaN */
} dc_coding;

static inline dc_coding dc_plain_coding(void) {
    return (dc_coding){.scale = 1, .least = -INFINITY, .most = INFINITY};
}

static inline bool dc_is_packed(const dc_coding *coding) {
    return coding && (coding->scale != 1 || coding->offset != 0);
}

/* As NumPy names it: b for bool, i, u or f, and a width in bytes. */
typedef struct {
    char kind;
    int width;
    bool swap;
    const dc_coding *coding; /* or NULL */
} dc_number_type;

static inline dc_number_type dc_native_type(dc_precision precision) {
    return (dc_number_type){'f', (int)dc_real_bytes(precision), false};
}

/* Whether the values are float32. */
static inline bool dc_is_single(dc_number_type type) {
    return type.kind == 'f' && type.width == sizeof(float) && !dc_is_packed(type.coding);
}

/* Whether the stored numbers may be read straight to where their reals will be. */
static inline bool dc_decodes_in_place(dc_number_type type, dc_precision precision) {
    return type.width == dc_real_bytes(precision);
}
