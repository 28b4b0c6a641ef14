/* Putting jobs into a queue. Clients take turns at it, so that each sees the jobs of all before. */
#pragma once

#include "mpi/team.h"
#include "service/order.h"

/* Stores all of them durably and tells the listener, or stores none. Only a kill can come between.
 */
dc_status dc_intake_submit(const dc_spool *spool, const dc_submission *submission,
                           const dc_listener *listener, dc_error *error);

/* Queues jobs in final states again, and sorts the list. `tell` hears of each that is queued, and
 * with a fault of each that is not, unless another client was first. */
dc_status dc_intake_retry(const dc_spool *spool, dc_job_list *list,
                          void (*tell)(void *context, int64_t id, const dc_error *fault),
                          void *context, dc_error *error);
