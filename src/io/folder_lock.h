/* Keeps two live jobs out of one folder.
 *
 * It is the kernel's lock on a hidden file, so it ends with its holders, however they end. Every
 * rank holds it: a killed launcher's ranks may live on for a moment. */
#pragma once

#include "mpi/team.h"

#include <limits.h>

#define DC_LOCK_NAME ".distcompute-lock"

/* Starts zeroed. */
typedef struct {
    bool held, file_was_there;
    int descriptor;
    char path[PATH_MAX];
} dc_folder_lock;

/* Refuses a folder that a live job holds. Only warns where the file system has no locks. */
dc_status dc_folder_lock_take(dc_team *team, dc_folder_lock *lock, const char *folder);

/* Removes the file if this job made it, or with `always_remove`. Harmless on a lock that is not
 * held. */
void dc_folder_lock_release(dc_team *team, dc_folder_lock *lock, bool always_remove);
