/* A whole N-body run: an integrator under the run loop, with its outputs and its checkpoints. */
#pragma once

#include "particles/integrator.h"
#include "particles/outputs.h"
#include "particles/tracks.h"
#include "run/run_loop.h"

typedef struct {
    dc_run run;             /* with its settings, after dc_run_find */
    dc_picture *picture;    /* or NULL */
    dc_tracks *tracks;      /* or NULL */
    bool keep_state;        /* leaves the last state in the particles */
    bool keep_acceleration; /* and its forces too */
    dc_outputs outputs;     /* holds the last totals afterwards */
} dc_evolution;

/* The option that makes an integrator's steps shorter, for messages. */
static inline const char *dc_step_option(const dc_integrator *integrator) {
    return integrator->advance ? "--eta" : "--dt";
}

/* A run whose energy strays ends early, with a checkpoint and no error: ask dc_outputs_strayed. */
dc_status dc_evolve(dc_integrator *integrator, dc_evolution *evolution);

/* The first evaluation, which brings the forces into the particles and fills in the totals. */
dc_status dc_first_forces(dc_integrator *integrator, const dc_external *external,
                          bool with_acceleration, dc_totals *totals);
