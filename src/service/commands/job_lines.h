/* A text file with one job on each line. */
#pragma once

#include "base/arena.h"
#include "run/invocation.h"

typedef struct {
    dc_arguments words;
    int64_t number; /* from 1 */
} dc_job_line;

/* Splits the lines into words, with a shell's quotes, backslashes and comments but none of its
 * expansions. It leaves out empty lines. The path `-` is the standard input. */
dc_status dc_read_job_lines(const char *path, dc_job_line **lines, int64_t *count, dc_arena *arena,
                            dc_error *error);
