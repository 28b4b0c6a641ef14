/* Putting jobs into a queue. Clients take turns at it, so that no two jobs get one output. */
#pragma once

#include "mpi/team.h"
#include "service/ticket.h"

/* Stores all of them durably and tells the listener, or stores none. Only a kill can come between.
 */
dc_status dc_intake_submit(const dc_spool *spool, const dc_ticket *tickets, int64_t count,
                           int64_t *ids, const dc_listener *listener, dc_error *error);

/* Queues a job in a final state again. False if another client was first, or after an error. */
bool dc_intake_retry(const dc_spool *spool, int64_t id, dc_job_state state, dc_error *error);
