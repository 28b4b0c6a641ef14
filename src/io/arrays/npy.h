/* The header of a .npy file, which may lie within an archive. */
#pragma once

#include "io/arrays/part.h"

#define DC_NPY_MAGIC "\x93NUMPY"

/* The first bytes, and zeros after them. */
typedef struct {
    int64_t count;
    unsigned char bytes[1 << 16];
} dc_npy_head;

/* Fills in the part, with an offset that counts from the header's start. */
dc_status dc_npy_parse(dc_array_part *part, const dc_npy_head *bytes, dc_error *error);
