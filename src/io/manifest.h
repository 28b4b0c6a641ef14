/* The list of the files in a folder that its job wrote. Only those may be replaced or removed.
 *
 * It lies in the folder as a hidden text file: a line with the version, a line with the command,
 * and then a name on each line. A name is on the disk before its file is. */
#pragma once

#include "base/paths.h"
#include "base/words.h"

#include <sys/types.h>

#define DC_MANIFEST_NAME ".distcompute-files"

/* Starts zeroed, with the first three members set. */
typedef struct {
    const char *folder;
    const char *writes; /* an extended pattern for the names that this job may write there */
    mode_t mode;        /* for new files */
    dc_word command;    /* that wrote the files; empty if that is not known */
    bool stored;        /* the folder has a manifest, and this is it */
    void *names;
} dc_manifest;

/* A folder without a manifest gives an empty one. Refuses a later version. */
dc_status dc_manifest_read(dc_manifest *manifest, dc_error *error);
void dc_manifest_free(dc_manifest *manifest);

/* Whether `path` names one of the job's own files in the folder. */
bool dc_manifest_covers(const dc_manifest *manifest, const char *path);

bool dc_manifest_has(const dc_manifest *manifest, const char *name);

/* Adds a name in memory only. */
dc_status dc_manifest_adopt(dc_manifest *manifest, const char *name, dc_error *error);

/* Rewrites the stored list with the names whose files exist, and drops the others. */
dc_status dc_manifest_save(dc_manifest *manifest, dc_error *error);

/* Adds a name to the stored list too. */
dc_status dc_manifest_add(dc_manifest *manifest, const char *name, dc_error *error);
