/* The devices that a context keeps open. With the automatic choice, small calls have the CPU. */
#pragma once

#include "api/context.h"
#include "workloads/matrix/tiling.h"

/* From so many operations on, a product or a fit is large. */
#define DC_LARGE_OPERATIONS 1e10

dc_status dc_workplace_open(distcompute_context *context, bool large);
void dc_workplace_close(dc_workplace *place);

/* Collective: the device for a call, or NULL with the team's error set. */
dc_workplace *dc_workplace_enter(distcompute_context *context, bool large);

/* Not collective. `threads` is as for the back end's start_blas. */
void dc_workplace_start_blas(dc_workplace *place, int threads);

/* Collective: what the tile pipeline may use. */
dc_means dc_workplace_means(dc_workplace *place);

/* Collective: frees what the call took. After a device's error, the next call opens it afresh. */
void dc_workplace_leave(dc_workplace *place);
