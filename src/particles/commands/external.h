/* --external, and the options that put the bodies on an orbit in it. */
#pragma once

#include "io/particles/particles.h"
#include "io/state.h"
#include "kernels/particles/external.h"
#include "run/job.h"

extern const dc_option dc_opt_external, dc_opt_shift, dc_opt_boost;
#define DC_EXTERNAL_OPTIONS &dc_opt_external, &dc_opt_shift, &dc_opt_boost

/* Starts zeroed. */
typedef struct {
    dc_external external;
    char spelling[DC_POTENTIALS_SIZE]; /* of the potentials, as a file's header has it */
    double shift[3], boost[3];
} dc_surroundings;

/* Refuses what suits no input. */
dc_status dc_surroundings_check_line(dc_job *job, double G);

/* Takes the potentials that were typed, or else those in the header. The header then has the ones
 * that were taken, for the outputs. */
dc_status dc_surroundings_choose(dc_job *job, dc_particle_header *header,
                                 dc_surroundings *surroundings);

/* Shifts and boosts the bodies, and refuses one that then has no finite force. */
dc_status dc_surroundings_place(dc_job *job, const dc_surroundings *surroundings,
                                dc_particles *particles);

/* A resume must keep the values, however they are spelt. */
void dc_surroundings_fix(const dc_job *job, const dc_surroundings *surroundings, dc_state *state);
