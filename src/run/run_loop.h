/* The one loop that drives everything that steps. It owns progress, the moments of output,
 * checkpoints and stopping. */
#pragma once

#include "run/checkpointer.h"
#include "run/live.h"
#include "run/observer.h"

/* All are collective. */
typedef struct {
    void *workload;
    /* Queues the steps that follow `after`. It keeps its message schedule after an error.
     * `observed` says that a moment without an offset comes next. */
    void (*step)(void *workload, int64_t after, int64_t count, bool observed);
    /* Waits for the queued steps, and agrees on errors. */
    dc_status (*synchronize)(void *workload);
    /* Brings the device to a moment without changing the state, so one with an offset comes from a
     * copy; or NULL. The observers may still be at work on the moment before. */
    dc_status (*look)(void *workload, const dc_moment *moment);
    /* Brings the whole state at that moment to the host, for the observers that need it. */
    dc_status (*fetch_view)(void *workload, const dc_moment *moment);
    /* Brings the state after the last whole step into the checkpointer's arrays. */
    dc_status (*fetch_state)(void *workload);
    int64_t stride; /* steps come in multiples of this where they can; 0 for any number */
    /* For irregular steps, in place of `step`: takes those up to `until` after the start, or as
     * many as fit into about so many seconds. */
    void (*advance)(void *workload, double until, double seconds, dc_advance *advance);
    /* Whether the observers have found that the run is not worth going on with; or NULL. From then
     * on nothing is observed, and the loop ends with a checkpoint. */
    bool (*has_diverged)(void *workload);
} dc_stepper;

/* Starts zeroed, with the timeline and the checkpointer's first members set. */
typedef struct {
    dc_timeline timeline;
    dc_checkpointer checkpointer;
    dc_observers observers;
    dc_live live;
    double work_ended; /* by dc_now: before the last writes */
} dc_run;

/* The time from the start to a bookmark's step. */
double dc_run_reached(const dc_run *run, const dc_bookmark *bookmark);

/* As dc_checkpointer_find, and refuses an end that the checkpoint has passed. */
dc_status dc_run_find(dc_run *run);

/* The workload must be at the bookmark's step, and ready to be observed there. Returns DC_STOPPED
 * if the run stopped early. */
dc_status dc_run_loop(dc_run *run, const dc_stepper *stepper);
