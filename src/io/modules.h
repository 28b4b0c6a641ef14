/* A format's library is linked to a module of its own, which is loaded when a file calls for it. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *name;    /* as in libdistcompute_NAME.so, whose table is dc_NAME_functions */
    const char *library; /* what to install */
} dc_format_module;

/* The module's table of functions; or NULL, with a refusal that says that `path` is `what`. */
const void *dc_load_format(dc_format_module module, const char *path, const char *what,
                           dc_error *error);
