/* The dependencies between a queue's jobs. A job that reads what an earlier one writes, or writes
 * where an earlier one reads or writes, runs after it. Its ticket says so, and so every server
 * knows. */
#pragma once

#include "service/ticket.h"

/* Until they have ids, the jobs of one submission count from here. */
#define DC_NEW_JOB (INT64_C(1) << 60)

typedef struct {
    dc_ticket ticket; /* its `after` is the result */
    dc_ids named;     /* by --after */
    int64_t line;     /* in the file; or 0 */
    bool forces, resumes;
    int64_t id; /* 0 until it has one */
} dc_new_job;

typedef struct {
    dc_new_job *jobs;
    int64_t count;
    const char *file; /* that they came from; or NULL */
    dc_arena *arena;
} dc_submission;

/* Finds each job's predecessors, and refuses a job that can only fail. With NULL for the queue, it
 * takes that as empty. */
dc_status dc_find_dependencies(const dc_spool *spool, const dc_submission *submission,
                               dc_error *error);

/* Returns the last predecessor that has not ended, or 0. Sets `fault` if one did not succeed. */
int64_t dc_awaited_job(const dc_spool *spool, const dc_ticket *ticket, dc_error *fault);
