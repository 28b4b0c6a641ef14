/* The exact statistics and quartiles of each column of an array that need not fit in memory. */
#pragma once

#include "arrays/tiling.h"

enum { DC_QUARTILES = 3 };

typedef struct {
    int64_t count;
    double stats[DC_STATS];
    double quartiles[DC_QUARTILES]; /* interpolated, as NumPy and R do */
} dc_column_summary;

typedef struct {
    const dc_array *array;
    bool drops_nan; /* as well as the missing values */
    dc_isa isa;
    /* dc_plan_quartiles sets the rest. */
    int bin_bits;
    int64_t group_columns, tile_rows;
    dc_memory_need need;
} dc_quartiles;

void dc_plan_quartiles(dc_quartiles *job, dc_budget budget);

/* `summaries` has one for each column, and is the same on all ranks afterwards. */
dc_status dc_find_quartiles(dc_team *team, const dc_quartiles *job, dc_column_summary *summaries,
                            dc_pipeline_tally *tally);
