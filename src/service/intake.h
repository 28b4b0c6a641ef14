/* Puts jobs into a queue. Clients do so under a lock, so that each sees all earlier jobs. */
#pragma once

#include "mpi/team.h"
#include "service/dependencies.h"

/* Stores all of the jobs durably, sets their ids and tells the listener, or stores none. Only a
 * kill can leave a part of them.
 */
dc_status dc_intake_submit(const dc_spool *spool, const dc_submission *submission,
                           const dc_listener *listener, dc_error *error);

/* Queues jobs in final states again, and sorts the list. It calls `report` for each, with a fault
 * if the job is not queued, but not for one that another client has retried first. */
dc_status dc_intake_retry(const dc_spool *spool, dc_job_list *list,
                          void (*report)(void *context, int64_t id, const dc_error *fault),
                          void *context, dc_error *error);
