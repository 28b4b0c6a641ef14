/* The counts and ranges of all ranks' bodies, which a writer needs to lay a file out. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

/* How well a field's reals fit a float. The last is for integers that even a double would round. */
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
    int64_t extra_fit[DC_MOST_EXTRAS];          /* a DC_FIT_ value for each field */
} dc_census;

void dc_take_census(dc_team *team, const dc_particles *particles, dc_census *census);

/* The number and the exact mass of each type's bodies, on all ranks. */
void dc_weigh_types(dc_team *team, const dc_particles *particles, int64_t count[DC_TYPES],
                    double mass[DC_TYPES]);

/* n if there are n³ bodies, and else 0. Not collective. */
int64_t dc_lattice_size(int64_t bodies);
