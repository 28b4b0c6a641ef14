/* What the commands that talk to a queue share. */
#pragma once

#include "run/job.h"
#include "service/ticket.h"

extern const dc_option dc_opt_patience;

/* The members that their dc_command objects have in common. The first input is the queue. */
#define DC_QUEUE_CLIENT .without_mpi = true, .needs_program = true, .shown_on_failure = "jobs"

/* These print a table of the result's jobs and the server, or only how many are in each state. */
void dc_summarize_status(const json_t *record);
void dc_summarize_jobs(const json_t *record);

/* Opens the command's queue, which starts zeroed and must be closed in any case. */
dc_status dc_client_open(dc_job *job, dc_spool *spool, bool create);

/* Runs `act` on a queue that exists, with the jobs that the line names after it; an unknown one is
 * refused. If there are none, `act` may fill the list itself. */
dc_status dc_with_queue(dc_job *job,
                        dc_status (*act)(dc_job *job, const dc_spool *spool, dc_job_list *named));

/* Parses a job's line, and refuses what a server cannot run. */
dc_status dc_parse_job(dc_arguments line, dc_invocation *invocation, dc_error *error);

/* Adds {id, state} to the result's `jobs`, and returns it. */
json_t *dc_list_job(dc_job *job, int64_t id, dc_job_state state);

/* Adds the job's name, ranks, arguments and any predecessors. `with_folder` adds its working
 * folder. */
void dc_describe_job(json_t *entry, const dc_spool *spool, dc_listed_job listed, bool with_folder);

/* Adds the `warnings` and `notes` of a job's record; they are empty until it has ended. */
void dc_read_remarks(json_t *entry, const dc_spool *spool, dc_listed_job listed);

/* Warns, and returns true, if the queue's disk is full. */
bool dc_warn_of_full_disk(dc_team *team, const dc_spool *spool);

/* Waits until all of the list are in final states, and sets those. With an empty list it waits for
 * the whole queue. It stops once there has been no server for the command's --patience. */
dc_status dc_await_jobs(dc_job *job, const dc_spool *spool, const dc_job_list *list);

/* Lists the jobs, says their warnings, and fails unless all are done. One job's failure gives its
 * own status. */
dc_status dc_report_jobs(dc_job *job, const dc_spool *spool, const dc_job_list *list);

/* Adds a record for each of the queue's jobs, with the member `job`; `finished_only` leaves out
 * those that have none of their own. */
dc_status dc_queue_records(dc_team *team, const char *path, bool finished_only, json_t *records);
