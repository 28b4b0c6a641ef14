/* Sums over spherical shells about a centre, and the mass that is bound to it. Neither depends on
 * the ranks. */
#pragma once

#include "particles/bulk.h"

/* The first shell is the ball within `inner`. The others' edges are evenly spaced in the logarithm.
 */
typedef struct {
    dc_phase_point centre;
    double inner, outer;
    int count;
} dc_shells;

double dc_shell_edge(const dc_shells *shells, int shell); /* the outer one */

/* Not collective. */
double dc_distance_from(const dc_particles *particles, int64_t body, const double centre[3]);

double dc_farthest_from(dc_team *team, const dc_particles *particles, const double centre[3]);

/* Means and dispersions are by mass, along r, θ and φ about the z axis. */
typedef struct {
    int64_t bodies;
    double mass, mean[3], dispersion[3];
} dc_shell;

/* For the bodies of a type, or for all with -1. */
dc_status dc_measure_shells(dc_team *team, const dc_particles *particles, const dc_shells *shells,
                            int type, dc_shell *measured);

/* Takes out the bodies that could escape from the others, until none is left that could. The
 * potential is that of their mass spread evenly over shells. `centre` has a first guess of the
 * bound bodies' mean velocity, and then that velocity. */
dc_status dc_find_bound_mass(dc_team *team, const dc_particles *particles, double G,
                             dc_phase_point *centre, double *bound_mass);
