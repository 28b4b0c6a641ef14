/* Spheres in equilibrium with isotropic velocities, as tables over the radius, with G = 1. */
#pragma once

#include "io/random.h"

#include <stdbool.h>

typedef struct {
    int type;
    double mass, position[3], velocity[3];
} dc_drawn_body;

/* A vector of that length, in a random direction. */
void dc_isotropic(dc_random *random, double length, double vector[3]);

/* A random radius up to `edge`. Both are in scale lengths. */
double dc_exponential_disc_radius(dc_random *random, double edge);

/* A sphere without an edge is cut at this share of its mass. */
#define DC_DRAWN_SHARE 0.999

enum { DC_SPHERE_POINTS = 8192 };

/* The radii are evenly spaced in their logarithm. */
typedef struct {
    double mass[DC_SPHERE_POINTS];    /* within the radius */
    double depth[DC_SPHERE_POINTS];   /* of the potential, below that of the edge */
    double density[DC_SPHERE_POINTS]; /* times 4π */
    double slope[DC_SPHERE_POINTS];   /* of that density, by the depth */
} dc_sphere;

/* Hernquist (1990), with a scale radius of 1. */
void dc_sphere_hernquist(dc_sphere *sphere);

/* The same as a part of a system, whose whole mass within a radius sets the potential. */
void dc_sphere_hernquist_in(dc_sphere *sphere, double scale,
                            double (*mass_within)(const void *system, double radius),
                            const void *system);

/* Navarro, Frenk and White (1997) up to a radius of 1. Beyond it the density falls exponentially,
 * as in Kazantzidis, Magorrian and Moore (2004). The concentration must be 1 or more. */
void dc_sphere_nfw(dc_sphere *sphere, double concentration);

/* King (1966), with a King radius of 1. W0 must be 16 or less. */
void dc_sphere_king(dc_sphere *sphere, double W0);

static inline double dc_sphere_mass(const dc_sphere *sphere) {
    return sphere->mass[DC_SPHERE_POINTS - 1];
}

double dc_sphere_mass_within(const dc_sphere *sphere, double radius);
double dc_sphere_radius_of(const dc_sphere *sphere, double mass);

/* M² / 2|W|, for the potential energy W. */
double dc_sphere_virial_radius(const dc_sphere *sphere);

/* A random body of the halo's type, from so much of the innermost mass. Its own mass is left 0. */
dc_drawn_body dc_sphere_body(const dc_sphere *sphere, double mass, dc_random *random);
