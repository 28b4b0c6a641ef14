/* Zip archives, and streams of zstd, xz and bzip2, by libarchive. */
#pragma once

#include "io/modules.h"
#include "io/packed.h"

#define DC_ARCHIVE_MODULE ((dc_format_module){"archive", "libarchive (libarchive-dev)"})

typedef struct {
    const char *name;
    int64_t size;
    int64_t offset; /* of its bytes in the archive; -1 if they are compressed */
} dc_zip_entry;

typedef struct {
    dc_status (*unpack)(dc_packed *packed, dc_copy *to, dc_error *error);
    dc_status (*list)(const dc_input *zip, void (*offer)(void *context, const char *name),
                      void *context, dc_error *error);
    /* Completes a named entry, and reads up to `*count` of its first bytes. */
    dc_status (*peek)(const dc_input *zip, dc_zip_entry *entry, void *bytes, int64_t *count,
                      dc_error *error);
    dc_status (*extract)(const dc_input *zip, const dc_zip_entry *entry, dc_copy *to,
                         dc_error *error);
} dc_archive_module;
