/* How far the stencil and the step put a wave's trace off. Nothing here is collective.
 *
 * On the grid short waves lag, and leapfrog makes them lead. Each frequency's phase is off by an
 * angle that grows with time. The mean of that angle over the wavelet's spectrum bounds the error
 * of a trace, as a share of its peak. */
#pragma once

#include "base/error.h"
#include "grids/shot.h"

/* The bins reach to one and a half times the band's top. */
enum { DC_BINS_TO_TOP = 64, DC_BAND_BINS = 96 };

typedef struct {
    double top; /* the frequency of the shortest wavelength; 0 for no waves */
    double amplitude[DC_BAND_BINS];
} dc_band;

dc_band dc_ricker_band(double peak_frequency);

/* `dt` is that of a wavelet with one value for each step. */
dc_status dc_shot_band(const dc_shot *shot, double dt, dc_band *band, dc_error *error);

/* The peak frequency of the Ricker wavelet that has the same mean frequency. */
double dc_band_peak(const dc_band *band);

/* The weight of the second difference over `distance` cells, in the stencil of that reach. */
double dc_stencil_weight(int reach, int distance);

/* The errors after waves have travelled for some time, each at most 1. A run counts as at least 20
 * periods of the band's top. `crossing` is the time that a wave takes for one cell. */
double dc_grid_error(const dc_band *band, int reach, double crossing, double time);
double dc_step_error(const dc_band *band, double dt, double time);
