/* The one loop that drives everything that steps. */
#pragma once

#include "mpi/team.h"
#include "workloads/timeline.h"

/* All three are collective. */
typedef struct {
    void *workload;
    /* Queues the step that ends at `step`. It keeps its message schedule after an error.
     * `observed` says that `observe` will come next, with no offset. */
    void (*step)(void *workload, int64_t step, bool observed);
    /* Waits for the queued steps, and agrees on errors. */
    dc_status (*settle)(void *workload);
    /* Looks at the state without changing it: a moment with an offset comes from a copy. */
    dc_status (*observe)(void *workload, const dc_moment *moment);
} dc_stepper;

dc_status dc_run_loop(dc_team *team, const dc_timeline *timeline, const dc_stepper *stepper);
