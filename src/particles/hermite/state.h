/* The arrays of Hermite's state, for code that treats them all alike. */
#pragma once

#include "kernels/particles/hermite.h"

/* For each body, on the device and in a checkpoint. */
enum { DC_HERMITE_PARTS = 12, DC_HERMITE_STATE_REALS = 9 * 3 + 2 + DC_CRITERION_REALS };

typedef struct {
    const char *name; /* in a checkpoint */
    int components;
    double **values;
} dc_hermite_part;

static inline dc_hermite_part dc_hermite_part_of(dc_hermite_state *state, int index) {
    const dc_hermite_part parts[DC_HERMITE_PARTS] = {
        {NULL, 3, &state->position}, /* a checkpoint has these two for every integrator */
        {NULL, 3, &state->velocity},
        {"Accelerations", 3, &state->acceleration},
        {"Jerks", 3, &state->jerk},
        {"BodyTimes", 1, &state->time},
        {"TimeSteps", 1, &state->step},
        {"Snaps", 3, &state->snap},
        {"Crackles", 3, &state->crackle},
        {"OwnAccelerations", 3, &state->own_acceleration},
        {"OwnJerks", 3, &state->own_jerk},
        {"Criteria", DC_CRITERION_REALS, &state->criterion},
        {"CoordinateResiduals", 3, &state->residual}};
    return parts[index];
}
