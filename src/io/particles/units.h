/* Systems of units, and the gravitational constant in each. */
#pragma once

#include <stdbool.h>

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
