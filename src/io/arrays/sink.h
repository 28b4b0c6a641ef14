/* An array to which any rank writes any rectangle, in the format that its extension names. */
#pragma once

#include "io/arrays/captions.h"
#include "io/shared_file.h"
#include "io/stripes.h"

/* Starts zeroed. For memory, set `memory`, `shape` and `precision`, and call only the writes. */
typedef struct {
    dc_shape shape;
    dc_precision precision;
    void *memory;
    bool integers;        /* it is given int64_t in place of doubles */
    dc_captions captions; /* for text; set them after dc_sink_create */

    const struct dc_array_format *format;
    dc_shared_file file;
    dc_shared_file scratch; /* holds the numbers in binary until they are written as text */
    int64_t offset;
} dc_array_sink;

/* Refuses an extension that names no format, or one that cannot hold the shape. Not collective. */
dc_status dc_sink_check(const char *path, const dc_shape *shape, dc_error *error);
dc_status dc_sink_check_name(const char *path, dc_error *error);

/* Whether the format is delimited text, which has a place for names and labels. */
bool dc_sink_has_captions(const char *path);

/* Of such a format; else 0. */
char dc_sink_delimiter(const char *path);

/* Refuses an array that the disk has no room for. With `path` as NULL, it is only scratch. Call
 * dc_sink_finish whatever it returns. */
dc_status dc_sink_create(dc_team *team, dc_array_sink *sink, const char *path, dc_shape shape,
                         dc_precision precision);

/* The same, for int64_t. */
dc_status dc_sink_create_integers(dc_team *team, dc_array_sink *sink, const char *path,
                                  dc_shape shape);

/* `values` holds the rectangle's rows without gaps. It is thread-safe. */
void dc_sink_write(const dc_array_sink *sink, dc_rectangle rectangle, const void *values,
                   dc_error *error);

void dc_sink_write_stripes(const dc_array_sink *sink, dc_stripes stripes, dc_error *error);

/* What all ranks have written so far, as an array to be closed before the sink is finished. */
dc_status dc_sink_read_back(dc_team *team, const dc_array_sink *sink, dc_array *array);

/* Renames the draft to its final name, unless the team has an error. */
dc_status dc_sink_finish(dc_team *team, dc_array_sink *sink);
