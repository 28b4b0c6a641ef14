/* A stream of compressed bytes, and what unpacks it. */
#pragma once

#include "io/copy.h"

typedef struct dc_packed {
    const char *format; /* such as "gzip" */
    /* Points to the next bytes, and returns how many they are: 0 at the end, or after an error. */
    int64_t (*next)(struct dc_packed *packed, const void **bytes, dc_error *error);
} dc_packed;

static inline dc_status dc_refuse_packed(const char *path, const char *format, const char *cause,
                                         dc_error *error) {
    return dc_refuse(error, "%s is cut short or damaged (%s: %s); copy it again", path, format,
                     cause ? cause : "unknown fault");
}

/* By zlib, since libarchive passes over gzip's checksum. */
dc_status dc_gunzip(dc_packed *packed, dc_copy *to, dc_error *error);
