/* Path names, and whether two of them refer to one file. */
#pragma once

#include "base/error.h"

#include <limits.h>
#include <stdbool.h>

/* Returned by value, so that a call can stand in an argument list. */
typedef struct {
    char text[PATH_MAX];
} dc_path;

dc_path dc_path_printf(const char *format, ...) DC_PRINTF(1);

/* The folder that holds `path`. */
dc_path dc_folder_of(const char *path);

/* What follows the last slash. */
const char *dc_name_of(const char *path);

/* Whether two names lead to one existing file. */
bool dc_same_file(const char *a, const char *b);

/* The absolute path without links or dots, as from realpath(), but the file need not exist. */
dc_path dc_resolve_path(const char *path);

/* What `path` leads to if it is a symbolic link, and else `path` itself. */
dc_path dc_link_target(const char *path);

/* `path` if it exists, and else the nearest folder above it that does. */
dc_path dc_existing_part(const char *path);

/* As dc_same_file, but also for a file that is yet to be written. */
bool dc_same_place(const char *a, const char *b);

/* An NFS client caches name lookups, failed ones too, for up to a minute. This makes it ask the
 * server again about each folder along the path. It keeps errno. */
void dc_refresh_path(const char *path);
