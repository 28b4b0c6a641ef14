/* What moves a system through time. Its functions are collective. They need only queue their work,
 * and keep the message schedule after an error. */
#pragma once

#include "particles/system.h"
#include "run/timeline.h"

typedef struct dc_integrator {
    dc_system *system;
    /* Accelerations and potentials where the bodies stand, after `step`. It must come first. */
    void (*start)(struct dc_integrator *integrator, int64_t step);
    /* A copy of the state after `step`, taken `offset` further, with potentials. */
    void (*look_ahead)(struct dc_integrator *integrator, int64_t step, double offset);
    /* It has one of these two. With the second, which is as in dc_stepper, offsets count from the
     * start. */
    void (*step)(struct dc_integrator *integrator, int64_t step, bool with_potential);
    void (*advance)(struct dc_integrator *integrator, double until, double seconds,
                    dc_advance *advance);
    /* Adds what it keeps itself to a checkpoint; or NULL. */
    void (*name_state)(struct dc_integrator *integrator, dc_state *state);
} dc_integrator;
