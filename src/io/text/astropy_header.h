/* The YAML in which astropy describes a table's columns, in ECSV and in Parquet. */
#pragma once

#include "io/text/tokens.h"

typedef struct {
    dc_span rest;
    int margin; /* the characters before each line's YAML: 2 for ECSV's "# " */
    bool in_columns;
} dc_astropy_header;

/* False after the last column. The unit is empty where there is none. */
bool dc_next_astropy_column(dc_astropy_header *header, dc_span *name, dc_span *unit);

/* Whether some column's mask is stored as a column of its own, NAME.mask. */
bool dc_astropy_has_masks(dc_span header);
