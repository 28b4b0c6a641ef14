/* A generator's name, such as king:1000:W0=6:imf=kroupa:f32. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

enum { DC_MOST_GENERATOR_PARAMETERS = 9 };

/* A number from `least` to `most`. */
typedef struct {
    const char *name;
    double least, most;
} dc_generator_parameter;

typedef struct {
    int64_t count;
    double value[DC_MOST_GENERATOR_PARAMETERS]; /* 0 if it was not given */
    bool given[DC_MOST_GENERATOR_PARAMETERS];
    bool takes_kroupa, kroupa, single;
} dc_generator_name;

/* Of the DC_MOST_GENERATOR_PARAMETERS, those that a generator lacks have no name. */
dc_status dc_generator_name_parse(const char *name, int64_t fewest,
                                  const dc_generator_parameter *parameters, bool takes_kroupa,
                                  dc_generator_name *parsed, dc_error *error);
