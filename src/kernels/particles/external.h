/* Fixed potentials about the origin, in the user's units, for the CPU and the GPU alike.
 *
 * An integrator adds their acceleration to that of the bodies. It leaves their potential out: the
 * totals add it from the positions, so that it cannot drown the digits of the bodies' own. */
#pragma once

#include "kernels/particles/leapfrog.h"

#include <math.h>
#include <stddef.h>

typedef enum {
    DC_EXTERNAL_POINT,
    DC_EXTERNAL_PLUMMER,
    DC_EXTERNAL_HERNQUIST,
    DC_EXTERNAL_NFW,
    DC_EXTERNAL_MIYAMOTO_NAGAI,
    DC_EXTERNAL_KINDS
} dc_external_kind;

typedef struct {
    dc_external_kind kind;
    double GM, a, b; /* a length that the kind lacks is 0 */
} dc_external_term;

enum { DC_MOST_EXTERNAL_TERMS = 16 };

/* It holds no pointers, so a kernel's job can carry it. Zeroed, it is no potential at all. */
typedef struct {
    int count;
    dc_external_term term[DC_MOST_EXTERNAL_TERMS];
} dc_external;

typedef struct {
    double acceleration[3], jerk[3], potential;
} dc_pull;

/* -GM / sqrt(x² + y² + (a + sqrt(z² + b²))²), which is Plummer's sphere if a is 0. */
DC_INLINE void dc_add_disc_pull(dc_pull *pull, double GM, double a, double b, const double *x,
                                const double *v) {
    double height = sqrt(x[2] * x[2] + b * b);
    double inverse = 1 / sqrt(x[0] * x[0] + x[1] * x[1] + (a + height) * (a + height));
    double strength = GM * inverse * inverse * inverse;
    double lever[3] = {x[0], x[1], x[2] * (1 + a / height)};
    pull->potential -= GM * inverse;
    for (int axis = 0; axis < 3; axis++)
        pull->acceleration[axis] -= strength * lever[axis];
    if (!v)
        return;
    double rate[3] = {v[0], v[1], v[2] * (1 + a / height * (b / height) * (b / height))};
    double recession = (lever[0] * v[0] + lever[1] * v[1] + lever[2] * v[2]) * inverse * inverse;
    for (int axis = 0; axis < 3; axis++)
        pull->jerk[axis] -= strength * (rate[axis] - 3 * recession * lever[axis]);
}

/* (ln(1 + x) - u) / u² for u = x / (1 + x). Near the centre the difference would cancel. */
DC_INLINE double dc_nfw_shape(double x, double u) {
    if (u > 0.125)
        return (log1p(x) - u) / (u * u);
    double sum = 0;
    for (int k = 19; k >= 2; k--)
        sum = sum * u + 1.0 / k;
    return sum;
}

/* A point mass, or a cusp. At the very centre a cusp has no force, and a point's potential is
 * infinite. */
DC_INLINE void dc_add_cusp_pull(dc_pull *pull, const dc_external_term *term, const double *x,
                                const double *v) {
    double r = sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]), inverse = 1 / (r + term->a);
    if (r == 0) {
        pull->potential -= term->GM * inverse;
        return;
    }
    double depth = term->GM * inverse, inward = depth * inverse, slope = -2 * inward * inverse;
    if (term->kind == DC_EXTERNAL_NFW) {
        double shape = dc_nfw_shape(r / term->a, r * inverse);
        depth = term->GM * (log1p(r / term->a) / r);
        slope = inward * (1 - 2 * shape) / r;
        inward *= shape;
    }
    pull->potential -= depth;
    double radial = v ? (x[0] * v[0] + x[1] * v[1] + x[2] * v[2]) / r : 0;
    for (int axis = 0; axis < 3; axis++) {
        double outward = x[axis] / r;
        pull->acceleration[axis] -= inward * outward;
        if (v)
            pull->jerk[axis] -=
                inward * (v[axis] - radial * outward) / r + slope * radial * outward;
    }
}

/* The jerk is that on a body with this velocity; with NULL it stays 0. */
DC_INLINE dc_pull dc_external_pull(const dc_external *external, const double *position,
                                   const double *velocity) {
    dc_pull pull = {{0, 0, 0}, {0, 0, 0}, 0};
    for (int i = 0; i < external->count; i++) {
        const dc_external_term *term = &external->term[i];
        if (term->kind == DC_EXTERNAL_PLUMMER)
            dc_add_disc_pull(&pull, term->GM, 0, term->a, position, velocity);
        else if (term->kind == DC_EXTERNAL_MIYAMOTO_NAGAI)
            dc_add_disc_pull(&pull, term->GM, term->a, term->b, position, velocity);
        else
            dc_add_cusp_pull(&pull, term, position, velocity);
    }
    return pull;
}

typedef struct {
    dc_body_view bodies;
    dc_external external;
} dc_external_job;

DC_INLINE void dc_add_external_pull(const dc_external_job *job, int64_t body) {
    const dc_motion *motion = &job->bodies.motion;
    const int64_t at = dc_body_offset(&job->bodies, body);
    const dc_pull pull = dc_external_pull(&job->external, motion->position + at, NULL);
    for (int axis = 0; axis < 3; axis++)
        motion->acceleration[at + axis] += pull.acceleration[axis];
}

/* There must be a body. */
DC_DECLARE_KERNEL(external_pull, dc_external_job);
