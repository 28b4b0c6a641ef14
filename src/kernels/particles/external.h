/* External potentials about the origin, in the user's units, for the CPU and the GPU alike.
 *
 * An integrator adds their acceleration to that of the bodies. It leaves their potential out: the
 * totals add it from the positions, so that it cannot drown the digits of the bodies' own. */
#pragma once

#include "kernels/formula/item.h"
#include "kernels/particles/leapfrog.h"

#include <math.h>
#include <stddef.h>

/* A formula's symbols are x, y, z, t and the velocity, in this order. Its results are the
 * potential, the acceleration, and in the longer program the jerk. */
enum { DC_POTENTIAL_SYMBOLS = 7, DC_POTENTIAL_RESULTS = 7 };

typedef enum {
    DC_EXTERNAL_POINT,
    DC_EXTERNAL_PLUMMER,
    DC_EXTERNAL_HERNQUIST,
    DC_EXTERNAL_NFW,
    DC_EXTERNAL_MIYAMOTO_NAGAI,
    DC_EXTERNAL_BULGE,       /* a density of r^-1.8 exp(-r² / a²), as in MWPotential2014 */
    DC_EXTERNAL_LOGARITHMIC, /* GM is the square of its speed, and b its flattening */
    DC_EXTERNAL_FORMULA
} dc_external_kind;

typedef struct {
    dc_external_kind kind;
    double GM, a, b; /* a length that the kind lacks is 0 */
} dc_external_term;

enum { DC_MOST_EXTERNAL_TERMS = 16 };

/* A kernel's job can carry it. Zeroed, it is no potential at all. */
typedef struct {
    int count;
    dc_external_term term[DC_MOST_EXTERNAL_TERMS];
    dc_item_program force, jerk; /* of the one term that may be a formula */
    bool changes;                /* with time */
    bool has_kink;               /* as from abs or a comparison */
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

/* The lower incomplete gamma function over u^s. Its series has only positive terms. */
DC_INLINE double dc_gamma_share(double s, double u) {
    if (u > 40)
        return tgamma(s) / pow(u, s);
    double sum = 1 / s;
    for (double term = sum, n = 1; term > 0x1p-54 * sum; n++)
        sum += term *= u / (s + n);
    return sum * exp(-u);
}

/* GM / 2 ln(x² + y² + z² / b² + a²) */
DC_INLINE void dc_add_logarithmic_pull(dc_pull *pull, const dc_external_term *term, const double *x,
                                       const double *v) {
    const double squash = 1 / (term->b * term->b), lever[3] = {x[0], x[1], x[2] * squash};
    const double size2 = x[0] * x[0] + x[1] * x[1] + x[2] * lever[2] + term->a * term->a;
    const double strength = term->GM / size2;
    const double recession = v ? (lever[0] * v[0] + lever[1] * v[1] + lever[2] * v[2]) / size2 : 0;
    pull->potential += 0.5 * term->GM * log(size2);
    for (int axis = 0; axis < 3; axis++) {
        pull->acceleration[axis] -= strength * lever[axis];
        if (v)
            pull->jerk[axis] -=
                strength * (v[axis] * (axis == 2 ? squash : 1) - 2 * recession * lever[axis]);
    }
}

/* A point mass, or a cusp. At the very centre a cusp has no force, and a point's potential is
 * infinite. */
DC_INLINE void dc_add_cusp_pull(dc_pull *pull, const dc_external_term *term, const double *x,
                                const double *v) {
    double r = sqrt(x[0] * x[0] + x[1] * x[1] + x[2] * x[2]), inverse = 1 / (r + term->a);
    if (r == 0) {
        pull->potential -=
            term->GM * inverse * (term->kind == DC_EXTERNAL_BULGE ? tgamma(0.1) / tgamma(0.6) : 1);
        return;
    }
    double depth = term->GM * inverse, inward = depth * inverse, slope = -2 * inward * inverse;
    if (term->kind == DC_EXTERNAL_NFW) {
        double shape = dc_nfw_shape(r / term->a, r * inverse);
        depth = term->GM * (log1p(r / term->a) / r);
        slope = inward * (1 - 2 * shape) / r;
        inward *= shape;
    } else if (term->kind == DC_EXTERNAL_BULGE) {
        const double u = r / term->a * (r / term->a), power = pow(u, 0.1);
        const double scale = term->GM / (tgamma(0.6) * term->a), within = dc_gamma_share(0.6, u);
        depth = scale * (tgamma(0.1) + power * (within - dc_gamma_share(0.1, u)));
        inward = scale * power * within / r;
        slope = 2 * (scale * power * exp(-u) / r - inward) / r;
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

DC_INLINE void dc_add_formula_pull(dc_pull *pull, const dc_external *external, const double *x,
                                   const double *v, double time) {
    const double symbols[DC_POTENTIAL_SYMBOLS] = {x[0],         x[1],         x[2],        time,
                                                  v ? v[0] : 0, v ? v[1] : 0, v ? v[2] : 0};
    double results[DC_POTENTIAL_RESULTS] = {0};
    dc_run_item(v ? external->jerk : external->force, symbols, results);
    pull->potential += results[0];
    for (int axis = 0; axis < 3; axis++) {
        pull->acceleration[axis] += results[1 + axis];
        pull->jerk[axis] += results[4 + axis];
    }
}

/* The jerk is that on a body with this velocity; with NULL it stays 0. A card's kernel that may
 * meet a formula takes far more memory, so it is compiled with and without. */
DC_INLINE dc_pull dc_sum_pulls(const dc_external *external, const double *position,
                               const double *velocity, double time, bool with_formula) {
    dc_pull pull = {{0, 0, 0}, {0, 0, 0}, 0};
    for (int i = 0; i < external->count; i++) {
        const dc_external_term *term = &external->term[i];
        if (term->kind == DC_EXTERNAL_PLUMMER)
            dc_add_disc_pull(&pull, term->GM, 0, term->a, position, velocity);
        else if (term->kind == DC_EXTERNAL_MIYAMOTO_NAGAI)
            dc_add_disc_pull(&pull, term->GM, term->a, term->b, position, velocity);
        else if (term->kind == DC_EXTERNAL_LOGARITHMIC)
            dc_add_logarithmic_pull(&pull, term, position, velocity);
        else if (term->kind != DC_EXTERNAL_FORMULA)
            dc_add_cusp_pull(&pull, term, position, velocity);
        else if (with_formula)
            dc_add_formula_pull(&pull, external, position, velocity, time);
    }
    return pull;
}

DC_INLINE dc_pull dc_external_pull(const dc_external *external, const double *position,
                                   const double *velocity, double time) {
    return dc_sum_pulls(external, position, velocity, time, true);
}

/* Whether each term has a mass, and so vanishes far away. They are sorted by their kinds. */
DC_INLINE bool dc_has_only_masses(const dc_external *external) {
    return !external->count || external->term[external->count - 1].kind < DC_EXTERNAL_LOGARITHMIC;
}

typedef struct {
    dc_body_view bodies;
    dc_external external;
    double time;
} dc_external_job;

DC_INLINE void dc_add_external_pull(const dc_external_job *job, int64_t body, bool with_formula) {
    const dc_motion *motion = &job->bodies.motion;
    const int64_t at = dc_body_offset(&job->bodies, body);
    const dc_pull pull =
        dc_sum_pulls(&job->external, motion->position + at, NULL, job->time, with_formula);
    for (int axis = 0; axis < 3; axis++)
        motion->acceleration[at + axis] += pull.acceleration[axis];
}

/* There must be a body. */
DC_DECLARE_KERNEL(external_pull, dc_external_job);
