/* How far a run's energy has strayed, on a scale that is fair to every kind of system.
 *
 * That scale is the larger of |E0| and a tenth of K0 + |W0|, since on a parabolic orbit the energy
 * is zero, and only its parts give one. */
#pragma once

#include "particles/totals.h"

/* The error that earns a warning, and fails --verify. */
#define DC_ENERGY_ERROR_LIMIT 0.01

typedef struct {
    double total;
    double internal; /* without the bodies' common motion; `total` unless two of them have mass */
} dc_energy_scales;

dc_energy_scales dc_energy_scales_of(const dc_totals *initial);

/* Turns a change of energy over dc_totals_energy_scale into one over the smaller scale. */
double dc_energy_rescaled(const dc_totals *initial, double error);

/* The error that stops a run. It leaves out of the internal error what belongs to the bodies'
 * common motion. `dt` is the leapfrog's step, or 0. */
double dc_energy_unexplained(const dc_totals *initial, const dc_totals *now, double dt,
                             bool by_tree);

/* In a periodic box, a (K + W) plus `loss`, the integral of K da, less the `work` of a shrinking
 * softening, is constant. This is its relative change between the two times. Without an expansion,
 * a is 1. */
double dc_layzer_irvine_error(const dc_particle_header *header, const dc_totals *initial,
                              const dc_totals *now, const double times[2], double loss,
                              double work);
