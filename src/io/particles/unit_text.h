/* Units as tables spell them, such as "km / s", "km.s-1" and "1e10 Msun". */
#pragma once

#include <stdbool.h>

typedef enum {
    DC_UNIT_OF_MASS,
    DC_UNIT_OF_LENGTH,
    DC_UNIT_OF_VELOCITY,
    DC_UNIT_KINDS
} dc_unit_kind;

/* Whether the text stands for no unit, as "-" and "code units" do. */
bool dc_is_no_unit(const char *text);

/* The unit in g, cm or cm/s; or 0 if it is unknown, or one of another quantity. */
double dc_unit_in_cgs(const char *text, dc_unit_kind quantity);
