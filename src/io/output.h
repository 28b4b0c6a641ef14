/* Checks on an output's name, made before any work so that a refusal costs and leaves nothing. */
#pragma once

#include "mpi/team.h"

/* Whether two names lead to one existing file. Not collective. */
bool dc_same_file(const char *a, const char *b);

/* Refuses a file that cannot be created, or that exists and may not be replaced. */
dc_status dc_output_check(dc_team *team, const char *path, bool replace);

/* Refuses a file that cannot be appended to, or that holds something else than JSON lines. */
dc_status dc_output_check_records(dc_team *team, const char *path);

/* Adds text to a file, whole or not at all. Not collective. */
void dc_output_append(const char *path, const char *text, dc_error *error);

/* Refuses a run's folder that cannot be created, that holds something and may not be replaced, or
 * whose replacement would delete `input`. */
dc_status dc_run_folder_check(dc_team *team, const char *path, bool replace, const char *input);

/* Creates the folder with its parents, and removes an earlier run's files, but no others. */
dc_status dc_run_folder_create(dc_team *team, const char *path);
