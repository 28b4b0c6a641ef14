/* What submit can tell of a new job's files, where no live job is going to write them. */
#pragma once

#include "mpi/team.h"
#include "service/dependencies.h"

/* Refuses an input that is missing, or that a failed job was to replace. The queue may be NULL. */
dc_status dc_check_job_input(const dc_spool *spool, const char *place, dc_error *error);

/* Refuses an output that the job will find in its way. */
dc_status dc_check_job_output(const dc_new_job *job, const char *place, dc_error *error);

/* Warns if a new job's pattern would also match the output of a job that has failed. The user may
 * know that, and want the rest. */
void dc_warn_of_failed_writers(const dc_spool *spool, const dc_submission *submission,
                               dc_team *team);
