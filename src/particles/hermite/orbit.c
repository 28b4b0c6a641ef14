#include "particles/hermite/orbit.h"

#include "kernels/particles/hermite_criterion.h"
#include "particles/vectors.h"

#include <math.h>

enum { MOST_ITERATIONS = 100 };

bool dc_orbit_of(dc_state_vector relative, double GM, dc_orbit *orbit) {
    const double *x = relative.x, *v = relative.v, r = dc_norm(x);
    const double a = 1 / (2 / r - dc_dot(v, v) / GM), circular = sqrt(GM * a);
    if (!(a > 0 && isfinite(circular)))
        return false;
    double momentum[3], swept[3];
    dc_cross(x, v, momentum);
    dc_cross(v, momentum, swept);
    *orbit = (dc_orbit){GM, a};
    for (int axis = 0; axis < 3; axis++) {
        orbit->origin[axis] = x[axis] / r;
        orbit->e[axis] = swept[axis] / GM - orbit->origin[axis];
        orbit->j[axis] = momentum[axis] / circular;
    }
    /* The mean anomaly less the true one, by way of the eccentric one. */
    const double e_cos = 1 - r / a, e_sin = dc_dot(x, v) / circular;
    orbit->longitude = -2 * atan2(e_sin, 1 + dc_norm(orbit->j) - e_cos) - e_sin;
    return true;
}

double dc_orbit_apocentre(const dc_orbit *orbit) {
    return orbit->a * (1 + dc_norm(orbit->e));
}

/* Milankovitch's equations for the mean potential a²/4 ((1 - e²) tr T - jᵀ T j + 5 eᵀ T e). It adds
 * their rates at `from`, times `time`, to `to`. */
static void add_rates(const dc_orbit *from, const dc_tide *tide, double time, dc_orbit *to) {
    const double trace = tide->at[0][0] + tide->at[1][1] + tide->at[2][2];
    const double factor = -time * from->a * sqrt(from->a / from->GM) / 2;
    double by_e[3], by_j[3], terms[4][3];
    for (int axis = 0; axis < 3; axis++) {
        by_e[axis] = 5 * dc_dot(tide->at[axis], from->e) - trace * from->e[axis];
        by_j[axis] = -dc_dot(tide->at[axis], from->j);
    }
    dc_cross(from->j, by_j, terms[0]);
    dc_cross(from->e, by_e, terms[1]);
    dc_cross(from->j, by_e, terms[2]);
    dc_cross(from->e, by_j, terms[3]);
    for (int axis = 0; axis < 3; axis++) {
        to->j[axis] += factor * (terms[0][axis] + terms[1][axis]);
        to->e[axis] += factor * (terms[2][axis] + terms[3][axis]);
    }
}

static void lay_in_plane(double vector[3], const double normal[3]) {
    const double part = dc_dot(vector, normal) / dc_dot(normal, normal);
    for (int axis = 0; axis < 3; axis++)
        vector[axis] -= part * normal[axis];
}

/* One step of the midpoint rule. Then e and j are made to be at right angles, with e² + j² = 1. */
dc_orbit dc_orbit_after(dc_orbit orbit, const dc_tide *tide, double time) {
    dc_orbit middle = orbit;
    add_rates(&orbit, tide, time / 2, &middle);
    add_rates(&middle, tide, time, &orbit);
    lay_in_plane(orbit.e, orbit.j);
    lay_in_plane(orbit.origin, orbit.j);
    const double both = sqrt(dc_dot(orbit.e, orbit.e) + dc_dot(orbit.j, orbit.j));
    const double unit = dc_norm(orbit.origin);
    for (int axis = 0; axis < 3; axis++) {
        orbit.e[axis] /= both;
        orbit.j[axis] /= both;
        orbit.origin[axis] /= unit;
    }
    orbit.longitude =
        remainder(orbit.longitude + time * sqrt(orbit.GM / orbit.a) / orbit.a, 2 * M_PI);
    return orbit;
}

/* Kepler's equation is convex up to π, so Newton's method falls from there to its root. */
static double eccentric_anomaly(double mean, double e) {
    double anomaly = M_PI;
    for (int i = 0; i < MOST_ITERATIONS; i++) {
        const double next =
            anomaly - (anomaly - e * sin(anomaly) - fabs(mean)) / (1 - e * cos(anomaly));
        if (!(next < anomaly))
            break;
        anomaly = next;
    }
    return copysign(anomaly, mean);
}

dc_state_vector dc_orbit_state(const dc_orbit *orbit) {
    const double e = dc_norm(orbit->e), j = dc_norm(orbit->j);
    double ahead[3];
    dc_cross(orbit->j, orbit->origin, ahead);
    const double pericentre = atan2(dc_dot(orbit->e, ahead) / j, dc_dot(orbit->e, orbit->origin));
    const double anomaly = eccentric_anomaly(remainder(orbit->longitude - pericentre, 2 * M_PI), e);
    const double speed = sqrt(orbit->GM / orbit->a) / (1 - e * cos(anomaly));
    dc_state_vector state;
    for (int axis = 0; axis < 3; axis++) {
        const double u = orbit->origin[axis], w = ahead[axis] / j;
        const double major = cos(pericentre) * u + sin(pericentre) * w;
        const double minor = j * (cos(pericentre) * w - sin(pericentre) * u);
        state.x[axis] = orbit->a * ((cos(anomaly) - e) * major + sin(anomaly) * minor);
        state.v[axis] = speed * (cos(anomaly) * minor - sin(anomaly) * major);
    }
    return state;
}
