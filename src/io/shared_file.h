/* A file that all ranks write at agreed offsets, and that gets its name only when it is whole.
 *
 * It uses pwrite, not MPI-IO: Open MPI's default reports a full disk only as a short count, and a
 * kill can leave a semaphore that hangs later runs. */
#pragma once

#include "io/ledger.h"
#include "mpi/team.h"

/* Starts zeroed. */
typedef struct {
    char path[PATH_MAX], draft[PATH_MAX];
    bool begun, needs_locks;
    int descriptor;
    dc_destination destination; /* on rank 0 */
} dc_shared_file;

/* Creates the draft beside `path`, and has every rank check that it opened the same file. If it
 * fails, nothing is left. */
dc_status dc_shared_begin(dc_team *team, dc_shared_file *file, const char *path);

/* These are for any one thread, and not collective. After an error they do nothing. */
void dc_shared_write(const dc_shared_file *file, int64_t offset, const void *bytes, int64_t count,
                     dc_error *error);
/* Extends the file to at least this size, as a sparse file. */
void dc_shared_extend(const dc_shared_file *file, int64_t size, dc_error *error);
void dc_shared_sync(const dc_shared_file *file, dc_error *error);

/* Lets every rank see the size and the bytes that the others have given the file. */
dc_status dc_shared_publish_writes(dc_team *team, const dc_shared_file *file);

/* Renames the draft, as the ledger allows, if no rank has an error, and removes it otherwise. Every
 * rank that wrote must have synced. On a file that was not begun it only agrees. */
dc_status dc_shared_finish(dc_team *team, dc_shared_file *file);

/* Removes a draft that was only scratch space. Every rank must have done with it. Not collective.
 */
void dc_shared_discard(const dc_team *team, dc_shared_file *file);

/* Writes a whole small file from rank 0's bytes. */
dc_status dc_shared_save(dc_team *team, const char *path, const void *bytes, int64_t count);
