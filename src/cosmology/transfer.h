/* The transfer function of Eisenstein and Hu (1998, ApJ 496, 605), with the baryons' oscillations.
 */
#pragma once

#include "cosmology/universe.h"

/* k is in h/Mpc. The universe must have some baryons. */
double dc_transfer_function(const dc_universe *universe, double k);
