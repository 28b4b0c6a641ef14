/* Values of the form kind:name=number,name=number. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    const char *name;
    double value; /* the default, until it is parsed */
    bool required, positive;
} dc_parameter;

/* In any letter case. */
bool dc_spec_is(const char *text, const char *kind);

/* Refuses a parameter that is unknown, repeated, missing or out of range, and lists the valid ones.
 */
dc_status dc_spec_parse(const char *option, const char *text, dc_parameter *parameters, int count,
                        dc_error *error);
