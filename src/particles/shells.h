/* Sums over spherical shells about a centre. They do not depend on the ranks. */
#pragma once

#include "particles/bulk.h"

/* The first shell is the ball within `inner`. The others' edges are evenly spaced in the logarithm.
 */
typedef struct {
    dc_state_vector centre;
    double inner, outer;
    int count;
} dc_shells;

double dc_shell_edge(const dc_shells *shells, int shell); /* the outer one */

/* A shell holds its outer edge. Beyond the last it is `count`. */
int dc_shell_of(const dc_shells *shells, double radius);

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
