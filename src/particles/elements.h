/* The Kepler orbit that a body would follow about another one. */
#pragma once

#include "particles/placement.h"

/* The angles are in degrees, against the xy plane and the x axis. In that plane the node is 0, and
 * on a circle so is the pericentre's argument. A hyperbola has a negative `a`. */
typedef struct {
    double a, e, inclination, node, argument, true_anomaly;
} dc_elements;

dc_elements dc_elements_of(dc_state_vector relative, double GM);
