/* What the live view shows of a run's folder. It only reads, follows no link in the folder, and
 * opens it anew each time, since a run may replace it. Nothing here is collective. */
#pragma once

#include "io/live_file.h"
#include "mpi/team.h"

/* Lists a folder's frames. Refuses a path that is no folder. Close the file in any case. */
dc_status dc_view_open(dc_live_file *file, const char *path, dc_error *error);

/* Refuses a folder in which no run is, or has been. */
dc_status dc_view_check_folder(const char *path, dc_error *error);

/* The run's `status`, `warnings`, `frames` and `curves`, and any `error`. The team must have one
 * rank. */
json_t *dc_view_state(dc_team *team, const char *path);

/* A frame's values, which the caller frees; or NULL. */
void *dc_view_frame(const char *path, int64_t id, int64_t *bytes);
