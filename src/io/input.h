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
