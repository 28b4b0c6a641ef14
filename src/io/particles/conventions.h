/* GADGET's conventions for comoving values, and the way to them from other codes'. None of this is
 * collective. */
#pragma once

#include "io/particles/particles.h"

/* Rescales SWIFT's and Tipsy's values, and drops their other fields, whose scalings are not known.
 * SWIFT's need h. Tipsy's need the box: a side in Mpc/h, or 1 to keep their own units. */
void dc_adopt_gadget_conventions(dc_particles *particles);

/* The share of the critical density. */
double dc_omega_of(double density, double G, double hubble);

/* H0 in the header's units: its own, or that of its units' scales, or else that which gives bodies
 * of this mean density its Omega0. */
double dc_hubble_in_units(const dc_particle_header *header, double density);

/* GADGET's units with lengths in kpc/h or Mpc/h, if one of them gives that density about that
 * Omega0; else all zeros. */
dc_units dc_units_by_density(double omega_matter, double density);
