/* A disc galaxy in equilibrium: an exponential disc in Hernquist spheres for the bulge and the
 * halo. G, the whole mass and the halo's scale are 1. */
#pragma once

#include "io/particles/equilibrium.h"

enum { DC_DISC_POINTS = 128 };

/* The members before the gap are the caller's. */
typedef struct {
    double disc_mass, disc_scale, disc_height, bulge_mass, bulge_scale;
    double Q;     /* Toomre's, at every radius */
    double stars; /* the share of the bodies that the disc and the bulge get */
    int64_t bodies;

    dc_sphere halo, bulge;
    /* Squares of speeds, by the radius. The first two are from the disc's own gravity. */
    double circular[DC_DISC_POINTS], vertical[DC_DISC_POINTS];
    double radial[DC_DISC_POINTS], azimuthal[DC_DISC_POINTS], drift[DC_DISC_POINTS];
} dc_galaxy;

/* False if the disc is too hot to have an equilibrium. */
bool dc_galaxy_prepare(dc_galaxy *galaxy);

/* The halo's bodies come first, then the disc's, then the bulge's. */
dc_drawn_body dc_galaxy_body(const dc_galaxy *galaxy, int64_t index, dc_random *random);
