/* --trace: the checks on its file, and the recording from a job's start to its end. */
#pragma once

#include "run/job.h"

/* Starts zeroed, and must not be moved. */
typedef struct {
    dc_trace trace;
    dc_clock_offset clock[2]; /* at the start and at the end */
} dc_recording;

/* Refuses a name that clashes with the line's other files. Not collective. */
dc_status dc_recording_check_line(const dc_job *job);

/* Refuses a file that could not be written at the end. Does nothing without --trace. */
dc_status dc_recording_start(dc_job *job, dc_recording *recording);

/* Call it once the device is closed. It writes the file unless the job was refused. A failure to
 * write it fails the job, unless the job had failed already; then it is only a warning. */
void dc_recording_finish(dc_job *job, dc_recording *recording);
