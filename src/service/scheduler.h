/* Assigns a queue's jobs to a server's ranks, from a thread of its own that calls no MPI.
 *
 * Jobs whose predecessors are done start in the order of their ids. Later ones are backfilled only
 * while the first one would have to wait for still earlier jobs in any case, so it never starves.
 */
#pragma once

#include "mpi/team.h"
#include "service/message.h"

typedef enum {
    DC_SERVING,
    DC_END_ASKED,
    DC_END_IDLE,
    DC_END_SIGNAL,
    DC_END_TIME,
    DC_END_CARD
} dc_ending;

typedef struct {
    int64_t id; /* 0 while the rank is idle */
    int64_t serial;
    int leader;
    dc_action action;
    bool alone;
} dc_assignment;

/* Starts zeroed, with the first three members set. */
typedef struct {
    const dc_spool *spool;
    dc_team *team;    /* for its size, its deadline and its listener */
    double idle_exit; /* seconds; 0 for never */

    dc_ending ending;
    char card_failure[256];
    int64_t ended[DC_JOB_STATES];

    dc_assignment *assigned; /* for each rank */
    dc_server_message *message;
    /* The queued jobs. A job's mark is the number of idle ranks that it needs, or minus the id of
     * the job that it waits for, or 0 once it has left the queue. */
    dc_job_list waiting;
    int64_t serial;
    double next_scan, last_change;
    bool paused; /* the queue's disk is full */
    double next_disk_check;
} dc_scheduler;

/* Empties the ranks' messages, and requeues the jobs of a server that died. */
dc_status dc_scheduler_start(dc_scheduler *scheduler, dc_arena *arena, dc_error *error);

/* A dc_worker's task. It returns once it has told every rank to quit. */
void dc_scheduler_run(void *scheduler, dc_error *error);
