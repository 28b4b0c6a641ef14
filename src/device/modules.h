/* Which back ends and instruction sets this process can use. */
#pragma once

#include "device/backend.h"

/* Whether a module came with the program or the library. */
bool dc_has_module(const char *name);

/* A symbol of a module that came with the program or the library; or NULL, with `error` set. */
const void *dc_load_module(const char *name, const char *symbol, dc_error *error);

/* Loads the GPU module that came with them, or that at $DISTCOMPUTE_GPU_MODULE.
 * Returns NULL, with the reason in `why`, where there is none. */
const dc_backend *dc_load_gpu_backend(dc_error *why);

/* The widest instruction set that this CPU has and $DISTCOMPUTE_CPU_ISA allows. */
dc_status dc_choose_isa(dc_isa *isa, dc_error *error);

const char *dc_isa_name(dc_isa isa);
