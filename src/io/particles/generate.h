/* Generated bodies, such as plummer:1000. docs/nbody.md lists the models. */
#pragma once

#include "io/particles/source.h"

bool dc_is_generator(const char *name);

/* The one generator that needs a mesh and a command's options, so src/cosmology opens it. */
static inline bool dc_is_lcdm(const char *name) {
    return !strncmp(name, "lcdm:", strlen("lcdm:"));
}

dc_status dc_generator_open(dc_particle_source *source, dc_error *error);
