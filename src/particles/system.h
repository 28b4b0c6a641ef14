/* A system of bodies on the devices, in the layout that its method needs. All of it is collective.
 *
 * Particles without velocities can have their forces evaluated and fetched, but cannot move. */
#pragma once

#include "device/device.h"
#include "io/particles/particles.h"
#include "io/state.h"
#include "kernels/particles/leapfrog.h"
#include "mpi/team.h"

/* One evaluation of the forces on all bodies. */
typedef struct {
    enum {
        DC_EVALUATE_START, /* where the bodies stand, at a start or a resume */
        DC_EVALUATE_STEP,
        DC_EVALUATE_ASIDE /* for a copy that takes a part of a step, so that it can be shown */
    } kind;
    int64_t step;
    double began, elapsed; /* the times since the run's start, before the drift and after it */
    bool with_potential;
    bool again; /* the copy is the one that was evaluated last */
    /* Under block steps, bodies from this level up need no forces, and may get any. 0 means that
     * all need them. Else `due` counts the others, on all ranks. */
    int resting;
    int64_t due;
} dc_evaluation;

/* The first member of each method's own struct. */
typedef struct {
    const struct dc_system_table *table;
    dc_team *team;
    dc_device *device;
    dc_particles *particles; /* on the host, in the input's order */
    /* Where bodies merge, a fetch also fills in those that are left, each particle's mass or -1 if
     * it is gone, and the energy that was lost. Else the pointers are NULL. */
    dc_particles *survivors;
    double *mass, lost_energy;
    /* Under an expansion, the velocities on the device and in a checkpoint are the momenta of
     * cosmology/expansion.h. These are then the latest evaluation's a, and the integral of K da up
     * to there, which a fetch leaves in `lost_energy`. Else they are 0. */
    double scale_factor, expansion_loss;
    /* What a shrinking softening has added to a W up to there; and the same as a fetch leaves it.
     */
    double softening_work, fetched_work;
    dc_body_view bodies; /* on the device: those of the latest evaluation */
    double *step_tags;   /* a part of the state under block steps, as the particles' are; or NULL */
    double interactions; /* so far, on all ranks */
    bool slow;           /* one evaluation takes long enough to notice */
    bool stuck;          /* it has failed, but its state and its latest look-ahead are valid */
} dc_system;

typedef struct dc_system_table {
    /* Waits for the device, and agrees on its errors and on pairs whose force was out of range. */
    dc_status (*synchronize)(dc_system *system);

    /* Brings the latest positions, velocities and potentials into the particles, and the
     * accelerations if they are wanted. The latest evaluation must have had potentials. */
    dc_status (*fetch)(dc_system *system, bool with_acceleration);

    /* A checkpoint holds the particles' positions and velocities, and what this adds. */
    void (*name_state)(dc_system *system, dc_state *state);
    /* Fills all of that in, as it is after the last whole step. */
    dc_status (*fetch_state)(dc_system *system);
    /* Moves it to the devices again. */
    dc_status (*restore)(dc_system *system);

    /* For the leapfrog: points `bodies` at the state, or at a fresh copy of it. */
    void (*select)(dc_system *system, const dc_evaluation *evaluation);
    /* Takes the place of the kernel leapfrog_drift, to do more in the same pass; or NULL. */
    void (*drift)(dc_system *system, const dc_evaluation *evaluation, const dc_drift_job *job);
} dc_system_table;

/* The table's `fetch`, for outputs: comoving values get GADGET's conventions. */
dc_status dc_system_fetch(dc_system *system, bool with_acceleration);

/* For a triple of each of the rank's own bodies. Not collective. */
void dc_scale_vectors(const dc_particles *particles, double *vectors, double factor);

/* Sets the error for two ids whose force is out of range: a refusal at step 0. Not collective. */
dc_status dc_report_close_pair(dc_team *team, uint64_t a, uint64_t b, int64_t step,
                               dc_precision precision);

/* The bodies that outputs show after a fetch. */
static inline dc_particles *dc_shown_bodies(const dc_system *system) {
    return system->survivors ? system->survivors : system->particles;
}

/* A checkpoint's array of one number for each body. */
static inline dc_state_array dc_body_column(const char *name, const dc_particles *particles,
                                            void *values) {
    return (dc_state_array){
        name,  DC_DOUBLE, 1, {1, 1, particles->header.total}, {{{0, 1}, {0, 1}, particles->own}},
        values};
}
