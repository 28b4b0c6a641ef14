/* A way to move bodies: a method for the forces under an integrator. All of it is collective.
 *
 * For particles without velocities, the direct sum and the tree can `start`, `settle` and `fetch`
 * the forces. They then leave the positions alone, and the tree does not measure its errors. */
#pragma once

#include "io/particles/particles.h"
#include "io/state.h"
#include "kernels/particles/external.h"
#include "mpi/team.h"
#include "run/timeline.h"

/* The first member of each kind's own struct. */
typedef struct {
    const struct dc_integrator_table *table;
    dc_team *team;
    dc_particles *particles;
    double interactions; /* so far, on all ranks */
    bool slow;           /* one evaluation keeps a user waiting */
    bool stuck;          /* it has failed, but its state and its latest look are sound */
    /* Set before `start`. It goes into the accelerations, not the potentials. */
    dc_external external;
} dc_integrator;

typedef struct dc_integrator_table {
    /* These three need only queue their work, and keep the message schedule after an error. */

    /* Accelerations and potentials where the bodies stand, after `step`. It must come first. */
    void (*start)(dc_integrator *integrator, int64_t step);
    void (*step)(dc_integrator *integrator, int64_t step, bool with_potential);
    /* A copy of the state after `step`, taken `offset` further, with potentials. */
    void (*look_ahead)(dc_integrator *integrator, int64_t step, double offset);

    /* Waits for the device, and agrees on its errors and on pairs whose force was out of range. */
    dc_status (*settle)(dc_integrator *integrator);

    /* Brings the latest positions, velocities and potentials into the particles, and the
     * accelerations if they are wanted. The latest evaluation must have had potentials. */
    dc_status (*fetch)(dc_integrator *integrator, bool with_acceleration);

    /* A checkpoint holds the particles' positions and velocities, and what this adds. */
    void (*name_state)(dc_integrator *integrator, dc_state *state);
    /* Fills all of that in, as it is after the last whole step. */
    dc_status (*fetch_state)(dc_integrator *integrator);
    /* Moves it to the devices again, before `start`. */
    dc_status (*restore)(dc_integrator *integrator);

    /* As in dc_stepper, in place of `step`; or NULL. Offsets then count from the start. */
    void (*advance)(dc_integrator *integrator, double until, double seconds, dc_advance *advance);
} dc_integrator_table;

/* Sets the error for two ids whose force is out of range: a refusal at step 0. Not collective. */
dc_status dc_report_close_pair(dc_team *team, uint64_t a, uint64_t b, int64_t step,
                               dc_precision precision);
