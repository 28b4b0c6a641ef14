/* What a server does with jobs that cannot run, or that ran when a server died. The team is only
 * used for its listener, and nothing here is collective. */
#pragma once

#include "mpi/team.h"
#include "service/ticket.h"

/* Fails a job, with a record that gives the reason. False if it was not in that state. */
bool dc_reject(const dc_spool *spool, dc_team *team, int64_t id, dc_job_state state,
               const dc_error *reason, dc_error *error);

/* Moves what lies among the queued jobs, and has no id for its name, to `damaged`. */
void dc_move_stray_files(const dc_spool *spool, dc_team *team, dc_error *error);

/* Queues again a job that ran in a crash, or fails it if it has too often been the only one. */
void dc_requeue_crashed(const dc_spool *spool, dc_team *team, int64_t id, bool alone,
                        dc_error *error);

/* Whether it has been in so many crashes that it must run alone. */
bool dc_is_suspect(const dc_spool *spool, int64_t id);
