/* A table may hold the same bodies at several times, and those must not attract each other. */
#pragma once

#include "io/particles/text_columns.h"

/* Leaves the table with only the rows of `epoch`. If that is NULL, it refuses several epochs. */
dc_status dc_choose_epoch(dc_team *team, dc_table *table, const char *epoch);
