/* An input file, with its first bytes, from which the readers detect its format. */
#pragma once

#include "base/paths.h"

#include <stdbool.h>
#include <stdint.h>

enum { DC_HEAD_BYTES = 1024 };

/* Starts zeroed. */
typedef struct {
    const char *path;
    int descriptor;
    int64_t size;
    unsigned char head[DC_HEAD_BYTES]; /* zeros past the file's end */
} dc_input;

/* A file that stands in for a packed input, or for the standard input. */
typedef struct {
    const char *path, *location;
} dc_stand_in;

typedef struct {
    const dc_stand_in *items;
    int64_t count;
} dc_stand_ins;

/* From now on, the calling thread opens these in place of their inputs, so that no reader need know
 * of them. Returns the former ones. */
dc_stand_ins dc_input_use_stand_ins(dc_stand_ins stand_ins);

/* Where the bytes of an input lie: at `path`, unless a file stands in for it. */
const char *dc_input_location(const char *path);

/* Whether these first bytes are those of a zip archive of .npy files. */
bool dc_input_is_npz(const dc_input *input);

/* Refuses all but a regular file that is not empty, and says what to do with archives, workbooks
 * and other well-known formats that no reader supports. `path` is not copied. */
dc_status dc_input_open(dc_input *input, const char *path, dc_error *error);
void dc_input_close(dc_input *input);

/* Declares an input that is closed when its block ends. */
#define DC_SCOPED_INPUT(name) DC_SCOPED(dc_input_close) dc_input name = {0}

/* Refuses a file that ends too soon. It is thread-safe. */
dc_status dc_input_read(const dc_input *input, int64_t offset, void *bytes, int64_t count,
                        dc_error *error);

bool dc_input_starts_with(const dc_input *input, const char *magic);

/* A plain name for the open file, for a library that takes no descriptor. */
dc_path dc_input_alias(const dc_input *input);

/* The length of the file's part in a name such as file.h5:/group/name. */
int64_t dc_input_path_length(const char *name);
