#pragma once

#include "base/sizes.h"

/* Some bytes of a buffer, and the memory that holds just those. */
typedef struct {
    dc_range bytes;
    void *memory;
} dc_window;
