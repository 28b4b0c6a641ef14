/* The header record of GADGET's binary formats: GADGET-2's, and the shorter one of GADGET-4. */
#pragma once

#include "io/particles/snapshot.h"

enum { DC_GADGET_TYPES = 6, DC_GADGET_HEADER_BYTES = 256 };

/* The offsets of the flags in GADGET-2's header. */
enum {
    DC_FLAG_STAR_FORMATION = 88,
    DC_FLAG_COOLING = 120,
    DC_FLAG_AGE = 160,
    DC_FLAG_METALS = 164,
    DC_FLAG_ENTROPY = 192,
    DC_FLAG_DOUBLE_PRECISION = 196
};

/* It points into an input's head. */
typedef struct {
    const unsigned char *bytes;
    int32_t size;
    bool swap;
} dc_gadget_header;

/* Whether a record of this size and content is GADGET-4's header. */
bool dc_is_gadget4_header(dc_gadget_header header);

/* GADGET-4's header has no flags. */
bool dc_gadget_flag(dc_gadget_header header, int offset);

/* It must be one of the two kinds. */
dc_status dc_gadget_header_scan(dc_gadget_header header, const char *path, dc_snapshot_file *file,
                                dc_error *error);

/* Fills in GADGET-2's header, which starts zeroed, and the masses of the plan's segments. */
dc_status dc_gadget_header_store(const char *path, dc_snapshot_plan *plan, int real_width,
                                 char header[DC_GADGET_HEADER_BYTES], dc_error *error);
