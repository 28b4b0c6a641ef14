/* --external, and the options that put the bodies on an orbit in it. */
#pragma once

#include "backend/external.h"
#include "commands/job.h"
#include "io/particles/particles.h"
#include "io/state.h"

#define DC_EXTERNAL_OPTIONS (DC_OPT(EXTERNAL) | DC_OPT(SHIFT) | DC_OPT(BOOST))

/* Starts zeroed. */
typedef struct {
    dc_external external;
    double shift[3], boost[3];
} dc_surroundings;

dc_status dc_surroundings_parse(dc_job *job, double G, dc_surroundings *surroundings);

/* Shifts and boosts the bodies, and refuses one that then has no finite force. */
dc_status dc_surroundings_place(dc_job *job, const dc_surroundings *surroundings,
                                dc_particles *particles);

/* A resume must keep the values, however they are spelt. */
void dc_surroundings_fix(const dc_job *job, const dc_surroundings *surroundings, dc_state *state);
