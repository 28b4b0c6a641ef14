/* Scales, turns and moves a whole system, and puts two on an orbit. Nothing here is collective. */
#pragma once

#include "io/particles/particles.h"

/* A position and a velocity. */
typedef struct {
    double x[3], v[3];
} dc_state_vector;

static inline dc_state_vector dc_state_plus(dc_state_vector from, dc_state_vector by,
                                            double factor) {
    for (int axis = 0; axis < 3; axis++) {
        from.x[axis] += factor * by.x[axis];
        from.v[axis] += factor * by.v[axis];
    }
    return from;
}

/* The softening counts as a length. */
void dc_scale_bodies(dc_particles *particles, double mass, double length, double velocity);

/* About x by the inclination, and then about z by the node. Both are in radians. */
void dc_turn_bodies(dc_particles *particles, double inclination, double node);

/* Adds the point, times a factor, to every body. */
void dc_move_bodies(dc_particles *particles, dc_state_vector by, double factor);

/* The second of two point masses against the first, on its way to a pericentre on the x axis. The
 * orbit is anticlockwise about z. */
dc_state_vector dc_kepler_approach(double GM, double pericentre, double eccentricity,
                                   double separation);
