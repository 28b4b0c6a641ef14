/* The ranks' traces as one file in Chrome's JSON format, which Perfetto reads. */
#pragma once

#include "run/job.h"

/* Writes the file that --trace names. `clock` holds this rank's offsets from before and after the
 * job. `cut_after` gets the seconds up to which all ranks are complete, or infinity. */
dc_status dc_trace_file_write(dc_job *job, const dc_trace *trace, const dc_clock_offset clock[2],
                              double *cut_after);

/* Whether this program wrote the file as a trace. Not collective. */
bool dc_is_trace_file(const char *path);
