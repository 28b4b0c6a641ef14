/* What combine's output says of itself, from its inputs' headers and the options. */
#pragma once

#include "particles/commands/bodies.h"

/* What an input's values must be multiplied by, to be in the output's units. */
typedef struct {
    double mass, length, velocity;
} dc_conversion;

/* For inputs that have been read. Refuses two that cannot be joined. */
dc_status dc_combine_headers(dc_job *job, const dc_particles inputs[2], dc_particle_header *header,
                             dc_conversion conversions[2]);
