/* plummer:N, sphere:N and collision:N, with G = 1 and a total mass of 1. */
#pragma once

#include "io/particles/source.h"

bool dc_is_generator(const char *name);

dc_status dc_generator_open(dc_particle_source *source, dc_error *error);
