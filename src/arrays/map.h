/* Copy, add and transpose: each tile of the input gives one tile of the output. */
#pragma once

#include "arrays/tiling.h"

typedef enum { DC_MAP_COPY, DC_MAP_ADD, DC_MAP_TRANSPOSE } dc_map_kind;

typedef struct {
    dc_map_kind kind;
    dc_view a, b; /* `b` has an array only in a sum of two arrays */
    double number;
    dc_precision precision;
    dc_on_missing on_missing;
} dc_map;

dc_tiling dc_map_plan(const dc_map *map, dc_budget budget);

dc_status dc_map_run(dc_team *team, dc_device *device, const dc_map *map, const dc_tiling *tiling,
                     const dc_array_sink *sink, dc_pipeline_tally *tally);
