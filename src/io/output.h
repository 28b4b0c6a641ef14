/* Output files and folders, and the checks on them. These come before any work, so that a refusal
 * wastes no time and leaves no file. */
#pragma once

#include "io/input.h"
#include "io/room.h"
#include "io/shared_file.h"

/* Refuses a file that cannot be created, that is an input, or that exists and may not be replaced.
 */
dc_status dc_output_check(dc_team *team, const char *path, bool replace);

/* The same, but not collective, and without the check against the inputs. */
dc_status dc_output_check_file(const char *path, bool replace, dc_error *error);

/* Creates a file of zeros in the folder of `beside`. If that is NULL it goes to $TMPDIR, or, for
 * ranks on several nodes, to the working folder. */
dc_status dc_scratch_create(dc_team *team, dc_shared_file *file, const char *beside, int64_t bytes,
                            const char *what);

/* Opens a file that is still a draft, for reading. Not collective. */
dc_status dc_scratch_input(const dc_shared_file *file, int64_t bytes, dc_input *input,
                           dc_error *error);

/* Adds text, whole or not at all, to what open() has just returned, and closes it. Not collective.
 */
void dc_output_append(int descriptor, const char *path, const char *text, dc_error *error);

/* Refuses a folder that cannot be created or written in. */
dc_status dc_output_check_folder(dc_team *team, const char *path, bool *exists);

/* Creates the folder and its parents, as mkdir -p does. */
dc_status dc_output_create_folder(dc_team *team, const char *path);
