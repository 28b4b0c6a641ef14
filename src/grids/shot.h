/* A point source of waves, and its strength in time. */
#pragma once

#include "grids/taps.h"

/* Starts zeroed, which is no shot. */
typedef struct {
    bool present;
    dc_grid_place place;
    dc_taps taps[DC_AXES];
    double frequency, delay, amplitude; /* of a Ricker wavelet, where there are no samples */
    /* A value for each step; or with two columns, pairs of a time and a value, in rising time. */
    const double *samples;
    int64_t rows, columns;
} dc_shot;

/* The source's strength at the time step * dt. It is 0 outside the samples, and linear between
 * them. */
double dc_shot_strength(const dc_shot *shot, int64_t step, double dt);

/* The time at which the strength becomes noticeable, or infinity if it never does. */
double dc_shot_onset(const dc_shot *shot, double dt);
