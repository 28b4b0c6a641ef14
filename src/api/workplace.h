/* The devices that a context keeps open. With the automatic choice, small calls have the CPU. */
#pragma once

#include "api/context.h"
#include "arrays/tiling.h"
#include "run/resources.h"

/* From so many operations on, a product or a fit is large. */
#define DC_LARGE_OPERATIONS 1e10

dc_status dc_workplace_open(distcompute_context *context, bool large);
void dc_workplace_close(dc_workplace *place);

/* Collective: the device for a call, or NULL with the team's error set. */
dc_workplace *dc_workplace_enter(distcompute_context *context, bool large);

/* Not collective. `threads` is as for the back end's start_blas. */
void dc_workplace_start_blas(dc_workplace *place, int threads);

/* Collective: as dc_job_check_memory. Asking the system takes longer than a small call, so without
 * a cap such a call is let through, and fails at its allocation if need be. */
dc_status dc_workplace_check_memory(dc_workplace *place, dc_need_function need,
                                    const void *problem);

/* Collective: what the tile pipeline may use. */
dc_means dc_workplace_means(dc_workplace *place);

/* Collective: frees what the call took. After a device's error, the next call opens it afresh. */
void dc_workplace_leave(dc_workplace *place);
