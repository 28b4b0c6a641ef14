/* A universe of matter, curvature and a cosmological constant, and how structure grows in it. */
#pragma once

#include <stdbool.h>

typedef struct {
    double omega_matter, omega_lambda, omega_baryon; /* the matter includes the baryons */
    double hubble;                                   /* h */
} dc_universe;

/* H / H0 at the scale factor a. */
double dc_expansion_rate(const dc_universe *universe, double a);

/* Whether it has expanded from a = 0 to 1 without a halt, or nearly one. */
bool dc_has_big_bang(const dc_universe *universe);

typedef struct {
    double first, second;           /* D1, which is 1 today, and D2, about -3/7 D1^2 */
    double first_rate, second_rate; /* d ln D / d ln a */
} dc_growth;

dc_growth dc_growth_at(const dc_universe *universe, double a);
