/* Spheres in equilibrium with isotropic velocities, as tables over the radius, with G = 1. */
#pragma once

#include "io/random.h"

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

/* A random speed for a body at that radius. */
double dc_sphere_speed(const dc_sphere *sphere, double radius, dc_random *random);
