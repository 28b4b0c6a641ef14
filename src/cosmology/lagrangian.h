/* Initial conditions by second-order Lagrangian perturbation theory (Scoccimarro 1998). */
#pragma once

#include "cosmology/power.h"
#include "io/particles/particles.h"

typedef struct {
    int64_t size; /* the bodies along an axis, and the mesh's points */
    double side;  /* in Mpc/h */
    double scale_factor;
    uint64_t seed;
    dc_linear_power power;
    dc_growth growth;
} dc_lagrangian;

/* The memory for each body, beside the bodies themselves. */
enum { DC_LAGRANGIAN_BODY_BYTES = 48 };

/* The highest k of any mode. */
double dc_lagrangian_reach(const dc_lagrangian *start);

/* Sets the positions, in Mpc/h and not yet wrapped, and the peculiar velocities, in km/s, of bodies
 * at rest. Body (i * size + j) * size + k comes from the lattice point (i, j, k). `contrast` gets
 * the root mean square of the linear density contrast. */
dc_status dc_lagrangian_displace(dc_team *team, const dc_lagrangian *start, dc_particles *particles,
                                 double *contrast);
