/* A field's snapshots, pictures and totals.csv. A host thread writes while the device goes on. */
#pragma once

#include "base/worker.h"
#include "grids/picture.h"
#include "grids/quantity.h"
#include "io/arrays/sink.h"
#include "io/run_folder.h"
#include "run/timeline.h"

#define DC_TOTALS_TABLE "totals.csv"

/* Starts zeroed, with the first seven members set. */
typedef struct {
    dc_team *team;
    const dc_grid *grid;
    dc_precision precision;
    dc_isa isa;
    dc_run_folder *folder;     /* NULL to write nothing */
    const char *extension;     /* without its dot */
    dc_field_picture *picture; /* NULL for none */

    dc_moments totals; /* of the last moment that was finished */

    bool busy;
    dc_worker worker;
    dc_moment moment;
    const void *values;
    dc_stripes stripes;
    dc_arena arena;
    dc_moment_names names;
    dc_array_sink sink[DC_MOST_MOMENT_NAMES];
} dc_field_outputs;

/* The outputs must be idle. The values of the rank's block are theirs until they are idle again,
 * and are spoilt then. */
dc_status dc_field_outputs_begin(dc_field_outputs *outputs, void *values, const dc_moment *moment);

/* Finishes what the thread has done; with `wait`, all of it, so that the outputs are idle. */
dc_status dc_field_outputs_advance(dc_field_outputs *outputs, bool wait);

/* Writes the XDMF file beside a field, if that is in HDF5. `time` is NaN for none. */
dc_status dc_field_describe(dc_team *team, const char *path, const dc_grid *grid,
                            dc_precision precision, double time);
