/* A long run keeps its command line in its folder, so that `--resume FOLDER` needs nothing else.
 *
 * The file holds words, each ended by a zero byte: the format and its version, the working folder,
 * the command, the options as --NAME=VALUE, a `--`, and the inputs. */
#pragma once

#include "run/job.h"

/* For a job that has begun to write its folder. A failure is only a warning. */
void dc_store_line(const dc_job *job);

/* If the arguments are only a folder to resume, with any options, returns the whole line that they
 * stand for. Else, and after an error, it returns them as they are. */
dc_arguments dc_recall_line(dc_arguments typed, dc_arena *arena, dc_error *error);

/* Gives the job those of the `options`, which take values, that it lacks and that the folder's run
 * was given. Only this call is collective. */
dc_status dc_recall_options(dc_job *job, const char *folder, const dc_option *const *options);
