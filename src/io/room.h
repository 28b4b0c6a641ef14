/* Whether a disk can take what a job is about to write. */
#pragma once

#include "mpi/team.h"

typedef struct {
    int64_t bytes, largest_file;
    int64_t freed; /* by the files that are removed first */
} dc_room_need;

/* Refuses more than the disk with `folder` has free, or a larger file than the process may write.
 * The folder need not exist yet. `what` names the files. Not collective. */
dc_status dc_check_room(const char *folder, dc_room_need need, const char *what, dc_error *error);

/* The same for one file, which is written before the file that it replaces is removed. */
dc_status dc_output_check_room(dc_team *team, const char *path, int64_t bytes, const char *what);
