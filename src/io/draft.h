/* A draft is a temporary file with a hidden name, which gets its real name only once it is
 * complete. */
#pragma once

#include "base/paths.h"

#include <sys/types.h>

/* Extended fnmatch patterns for the names of all drafts, and of those that a run makes for its
 * folder. Both also match the empty files with which a job tests that it can write. */
#define DC_DRAFT_NAMES ".distcompute-@(*.partial|+([[:alnum:]]))"
#define DC_RUN_DRAFT_NAMES                                                                         \
    ".distcompute-@(@(run-+([[:xdigit:]])|+([0-9])-+([0-9])).partial|+([[:alnum:]]))"

/* Creates a draft beside `path`, and returns what open() does. */
int dc_draft_create(const char *path, bool of_a_run, mode_t mode, char draft[PATH_MAX]);

/* Gives the draft the owner, the group, the access list and the mode of the file at `path`, if
 * there is one, with `extra` mode bits. Returns false, with errno set, if it cannot. */
bool dc_draft_copy_permissions(const char *draft, const char *path, mode_t extra);

/* As rename(), but it fails with EEXIST if the name is taken. The test is atomic. */
int dc_rename_new(const char *draft, const char *path);

/* Names the draft NAME.late-N.EXTENSION, with the first N that is free. Returns false if it cannot.
 */
bool dc_draft_keep_late(const char *draft, const char *path, dc_path *late);

/* Syncs the folder that holds `path`, so that a rename survives a power cut. */
void dc_sync_folder_of(const char *path);
