/* The file in a run's folder that holds its live samples. docs/watch.md describes the format.
 *
 * Frames are only appended, and the file is only replaced by a rename, so a reader needs no lock:
 * it leaves out a last frame that is not whole. Nothing here is collective, and any thread may call
 * it. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

#include <jansson.h>
#include <sys/types.h>

#define DC_LIVE_NAME ".distcompute-live"

/* A full file is thinned to half as many frames. */
enum { DC_MOST_LIVE_FRAMES = 48 };

typedef struct {
    json_t *header;
    dc_range whole, values; /* bytes of the file */
} dc_live_frame;

/* Starts zeroed. */
typedef struct {
    FILE *stream;
    int count;
    dc_live_frame frame[DC_MOST_LIVE_FRAMES];
} dc_live_file;

/* Opens a plain file of a folder for reading. Returns -1 for a link, and for anything else. */
int dc_open_plain(int folder, const char *name);

/* Lists the whole frames. A folder without the file has none. Refuses a later version. Close it in
 * any case. */
dc_status dc_live_file_open(dc_live_file *file, int folder, dc_error *error);
void dc_live_file_close(dc_live_file *file);

/* Some bytes of the file, which the caller frees; or NULL. */
void *dc_live_file_read(const dc_live_file *file, dc_range bytes);

/* A frame to be written. */
typedef struct {
    json_t *header; /* with its `time`; it gets `bytes` */
    const float *values;
    int64_t count;
} dc_new_frame;

/* Drops the frames from the new one's time on, which a resumed run makes again, and appends it. It
 * leaves `spared` bytes of the disk free. Returns errno, or 0. */
int dc_live_file_append(const char *folder, mode_t mode, int64_t spared, dc_new_frame frame);
