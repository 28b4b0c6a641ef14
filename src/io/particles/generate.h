/* Generated bodies, such as plummer:1000. docs/nbody.md lists the models. */
#pragma once

#include "io/particles/source.h"

bool dc_is_generator(const char *name);

dc_status dc_generator_open(dc_particle_source *source, dc_error *error);
