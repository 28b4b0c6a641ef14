/* What a writer must know of all ranks' bodies before it can lay a file out. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

/* What a float would make of a field's reals; the last is for whole numbers that a double would
 * round. */
enum { DC_FIT_EXACT, DC_FIT_ROUNDED, DC_FIT_OUT_OF_RANGE, DC_FIT_LONG_INTEGERS };

typedef struct {
    int64_t count[DC_TYPES];
    int64_t before[DC_TYPES];                   /* on lower ranks */
    double mass[DC_TYPES], softening[DC_TYPES]; /* common to the type, else -1 */
    bool mixed;                                 /* the types are not in rising order */
    bool wide_ids;                              /* some need over 32 bits */
    bool renumbered;                            /* some id is not the body's place from 1 */
    bool needs_double;                          /* a float would round some value */
    bool beyond_single;                         /* a float would overflow, or lose a mass whole */
    int64_t extra_fit[DC_MOST_EXTRAS];          /* one of those */
} dc_census;

void dc_take_census(dc_team *team, const dc_particles *particles, dc_census *census);
