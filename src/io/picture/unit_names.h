/* How a picture of bodies names its units. A unit that is not known has an empty name. */
#pragma once

#include "base/words.h"
#include "io/particles/units.h"

/* A value in the input's units, times `factor`, is one in the named unit. */
typedef struct {
    dc_word name;
    double factor;
} dc_shown_unit;

typedef struct {
    dc_shown_unit length, time, surface_density;
} dc_shown_units;

dc_shown_units dc_shown_units_of(dc_units units);
