/* The devices that a context keeps open. With the automatic choice, small calls run on the CPU. */
#pragma once

#include "api/context.h"
#include "arrays/tiling.h"
#include "run/resources.h"

/* From so many operations on, a product or a fit is large. */
#define DC_LARGE_OPERATIONS 1e10

dc_status dc_cached_device_open(distcompute_context *context, bool large);
void dc_cached_device_close(dc_cached_device *cached);

/* Collective: the device for a call, or NULL with the team's error set. */
dc_cached_device *dc_cached_device_acquire(distcompute_context *context, bool large);

/* Not collective. `threads` is as for the back end's start_blas. */
void dc_cached_device_start_blas(dc_cached_device *cached, int threads);

/* Collective: as dc_job_has_memory. Measuring the free memory takes longer than a small call, so
 * without a cap such a call skips the check, and fails at its allocation if memory is short. */
bool dc_cached_device_has_memory(dc_cached_device *cached, dc_need_function need,
                                 const void *problem);

/* Collective: what the tile pipeline may use. */
dc_budget dc_cached_device_budget(dc_cached_device *cached);

/* Collective: frees what the call took. After a device's error, the next call opens it afresh. */
void dc_cached_device_release(dc_cached_device *cached);
