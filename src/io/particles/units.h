/* Systems of units, and the gravitational constant in each. */
#pragma once

#include <stdbool.h>

/* CODATA 2018 and IAU 2015, in cgs. */
#define DC_G_CGS 6.67430e-8
#define DC_SUN_GM 1.3271244e26
#define DC_AU_CM 1.495978707e13
#define DC_PARSEC_CM 3.0856775814913673e18
#define DC_YEAR_S 3.15576e7 /* Julian */

/* A member that is not known is 0. */
typedef struct {
    double G;
    double length_cm, mass_g, velocity_cm_per_s;
} dc_units;

/* Ends with NULL. */
extern const char *const dc_unit_names[];

/* All zeros for an unknown name. */
dc_units dc_units_named(const char *name);

/* The system with these scales, which has the G of a named one if they nearly agree. */
dc_units dc_units_from_scales(double length_cm, double mass_g, double velocity_cm_per_s);

/* Whether their scales agree to five digits, or both have none. G does not count. */
bool dc_units_alike(dc_units a, dc_units b);
