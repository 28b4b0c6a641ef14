/* A field's value at some places: a row for each time, a column for each receiver.
 *
 * The device collects rows in chunks. Each rank then keeps an even share of the rows. */
#pragma once

#include "grids/part.h"
#include "grids/taps.h"
#include "io/picture/colours.h"
#include "mpi/team.h"

/* Starts zeroed, with the first two members set. Its memory belongs to the device. */
typedef struct {
    int64_t count;
    const dc_grid_place *places;

    dc_team *team;
    dc_grid_part *part;
    dc_range share; /* of all the rows that the run will have */
    void *kept;     /* on the host */
    int64_t rows;   /* so far */
    dc_sample_job sample;
    void *chunk, *pinned;
    int64_t chunk_rows, waiting;
} dc_seismogram;

/* Allocates room for `rows` time samples. A field's halo must be valid as far as `reach`. */
dc_status dc_seismogram_create(dc_seismogram *seismogram, dc_team *team, dc_grid_part *part,
                               const dc_grid *grid, int reach, int64_t rows);

/* These do nothing without receivers, and still send their messages after an error. */
void dc_seismogram_sample(dc_seismogram *seismogram, const void *field);
void dc_seismogram_collect(dc_seismogram *seismogram);

/* The collected values that this rank keeps, in an array of 1 by `rows` by `count`. */
dc_brick dc_seismogram_own(const dc_seismogram *seismogram);

/* Writes the rows that have been collected. */
dc_status dc_seismogram_save(const dc_seismogram *seismogram, const char *path);

/* Plots them as a PNG of that width. The rows lie `interval` apart. */
dc_status dc_seismogram_plot(const dc_seismogram *seismogram, const char *path, double interval,
                             int width, dc_colour_map map);
