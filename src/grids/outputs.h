/* The observers of a field: its totals, its pictures, its snapshots and totals.csv. */
#pragma once

#include "grids/march.h"
#include "grids/picture.h"
#include "io/run_folder.h"
#include "run/observer.h"

#define DC_TOTALS_TABLE "totals.csv"

/* Starts zeroed, with the first four members set. */
typedef struct {
    const dc_march *march;     /* a snapshot reorders the host's copy of the field */
    dc_run_folder *folder;     /* NULL to write nothing */
    const char *extension;     /* without its dot */
    dc_field_picture *picture; /* NULL for none */

    dc_moments totals;            /* of the last moment that was finished */
    double heat, flows[DC_FLOWS]; /* likewise, unless it is a wave */

    dc_stripes stripes;
    dc_arena arena;
    dc_array_sink sink[DC_MOST_MOMENT_NAMES];
    int sinks;
} dc_field_outputs;

void dc_field_outputs_attach(dc_field_outputs *outputs, dc_observers *observers);

/* Writes the XDMF file beside a field, if that is in HDF5. `time` is NaN for none. */
dc_status dc_field_save_xdmf(dc_team *team, const char *path, const dc_grid *grid,
                             dc_precision precision, double time);
