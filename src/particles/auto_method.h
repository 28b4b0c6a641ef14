/* What `--method auto` takes, for the commands and the library alike. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The direct sum costs sources times bodies, and is taken up to the square of the first of these.
 * The tree makes about 1,000 interactions for each body, so it cannot beat that many sources. */
enum { DC_AUTO_DIRECT_BODIES = 65536, DC_AUTO_DIRECT_SOURCES = 1024 };

/* Sources are the bodies with mass. */
static inline bool dc_auto_takes_tree(int64_t sources, int64_t bodies) {
    return sources > DC_AUTO_DIRECT_SOURCES &&
           (double)sources * (double)bodies > (double)DC_AUTO_DIRECT_BODIES * DC_AUTO_DIRECT_BODIES;
}
