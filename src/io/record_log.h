/* The file that --record names: JSON lines, which jobs on several nodes may append at once. It may
 * also be a pipe or a terminal. Nothing here is collective, and nothing waits for ever. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

/* Starts zeroed. */
typedef struct {
    const char *path;
    bool is_stream; /* a stream stays open, since its reader would take a close as the end */
    int descriptor;
} dc_record_log;

/* Refuses a pipe without a reader, and a file that cannot be appended to, or that holds anything
 * but JSON lines. It creates nothing. */
dc_status dc_record_log_open(dc_record_log *log, const char *path, dc_error *error);

void dc_record_log_append(const dc_record_log *log, const char *line, dc_error *error);

void dc_record_log_close(dc_record_log *log);
