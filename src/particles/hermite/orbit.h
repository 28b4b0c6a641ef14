/* A binary's relative orbit: Kepler's ellipse, which a weak tide slowly turns and stretches. Its
 * variables have no singularity on a circle, or in any plane. */
#pragma once

#include "particles/placement.h"

typedef struct {
    double GM, a;
    double e[3], j[3]; /* the eccentricity's vector, and the angular momentum over a circle's */
    double origin[3];  /* a unit vector in the plane */
    double longitude;  /* the mean one, from there */
} dc_orbit;

/* It adds -at · x to the acceleration of a separation x. */
typedef struct {
    double at[3][3];
} dc_tide;

/* False unless the pair is bound. */
bool dc_orbit_of(dc_state_vector relative, double GM, dc_orbit *orbit);

double dc_orbit_apocentre(const dc_orbit *orbit);

/* The tide is averaged over the orbit, and must change it little within the time. */
dc_orbit dc_orbit_after(dc_orbit orbit, const dc_tide *tide, double time);

dc_state_vector dc_orbit_state(const dc_orbit *orbit);
