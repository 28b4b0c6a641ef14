/* The loop of a method that improves one array of numbers, of which every rank holds a copy. It
 * shows progress, writes checkpoints, and stops on a signal or in time for a limit. */
#pragma once

#include "learn/samples.h"
#include "run/checkpointer.h"

/* Starts zeroed, and must not be moved. */
typedef struct {
    dc_checkpointer checkpointer; /* its step counts the iterations */
    double *state;
    int64_t count;
    double *saved; /* for a checkpoint that is being written */
    double seconds;
} dc_iteration;

/* All are collective. The result of a step must depend on nothing but the state. */
typedef struct {
    void *context;
    dc_status (*start)(void *context); /* fills in the zeroed state of a new run; or NULL */
    dc_status (*step)(void *context);
    double (*done)(const void *context); /* the share of the work, and 1 once it is over */
} dc_method;

/* An array of a checkpoint that rank 0 writes and reads alone. */
static inline dc_state_array dc_rank_0_array(const dc_team *team, const char *name, void *values,
                                             int64_t count) {
    return (dc_state_array){
        name, DC_DOUBLE, 1, {1, 1, count}, {{{0, 1}, {0, 1}, {0, team->rank ? 0 : count}}}, values};
}

dc_status dc_iteration_create(dc_iteration *iteration, const dc_learner *learner, int64_t count);

/* Makes these rows a setting, which a resumed run must match. They may be a rank's share. */
void dc_iteration_fix_rows(dc_iteration *iteration, const char *name, const dc_samples *samples);

/* Returns DC_STOPPED if the checkpointer stopped it. */
dc_status dc_iterate(dc_iteration *iteration, dc_method method);

static inline int64_t dc_new_steps(const dc_iteration *iteration) {
    return iteration->checkpointer.state.bookmark.step - iteration->checkpointer.first_step;
}

/* The host's memory for a state of so many numbers. */
static inline int64_t dc_iteration_bytes(int64_t count) {
    return 2 * DC_DOUBLES(count);
}
