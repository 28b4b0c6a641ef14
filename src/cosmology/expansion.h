/* The clock of a comoving run.
 *
 * With the comoving position x, the momentum p = a² dx/dt, and the superconformal time
 * dτ = dt / a², the bodies obey dx/dτ = p and dp/dτ = a g, where g is Newton's pull among the
 * comoving positions. So any leapfrog serves, if it steps in τ and its G grows as a. */
#pragma once

#include "cosmology/universe.h"

typedef struct {
    dc_universe universe;
    double hubble; /* H0, in the bodies' units */
    double start;  /* the scale factor at τ = 0 */
} dc_expansion;

/* Whether the universe expands from the start to that scale factor without a halt, or nearly one.
 */
bool dc_expands_until(const dc_expansion *expansion, double end);

/* τ where the scale factor has grown by `growth` since the start, and the reverse. */
double dc_expansion_time(const dc_expansion *expansion, double growth);
double dc_expansion_growth(const dc_expansion *expansion, double time);

/* dτ / d ln a. */
double dc_expansion_time_scale(const dc_expansion *expansion, double a);
