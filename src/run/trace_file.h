/* The ranks' traces as one file in Chrome's JSON format, which Perfetto reads. */
#pragma once

#include "run/job.h"

/* Writes the file that --trace names. `clock` holds this rank's offsets from before and after the
 * job. `cut_after` gets the seconds up to which all ranks are complete, or infinity. */
dc_status dc_trace_file_write(dc_job *job, const dc_trace *trace, const dc_clock_offset clock[2],
                              double *cut_after);

/* True on rank 0 if the job has --resume and the file is a trace, which it may then replace: a
 * requeued job repeats its command line, and --resume cannot go with --force. Not collective. */
bool dc_resumes_trace(const dc_job *job, const char *path);
