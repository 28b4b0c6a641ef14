/* An array in a binary format that poses as a table of text, so that its rows can be bodies. */
#pragma once

#include "io/arrays/array.h"
#include "io/text/table.h"

/* Starts zeroed, and must not be moved. */
typedef struct {
    dc_array array;
    dc_input named; /* only for its path */
} dc_posing_array;

/* The table has the array's names and units, and no lines. */
dc_status dc_table_of_array(dc_team *team, dc_table *table, dc_posing_array *posing,
                            const char *name, const char *missing);
