#include "particles/step_advice.h"

#include "particles/vectors.h"

#include <math.h>

/* The error to aim at, so that the new run passes --verify too. */
#define AIM (DC_ENERGY_ERROR_LIMIT / 4)

/* Up to here, Hermite's error follows its power law. */
#define LARGEST_ETA 0.02

void dc_step_advice_prepare(dc_step_advice *advice, dc_team *team, const dc_particles *particles) {
    *advice = (dc_step_advice){.G = particles->header.units.G};
    int64_t sources = 0;
    double ends[] = {0, -INFINITY}; /* the largest mass, and the least softening with a minus */
    for (int64_t body = 0; body < particles->own.count; body++) {
        const double mass = particles->mass[body], softening = particles->softening[body];
        if (mass == 0)
            continue;
        sources++;
        ends[0] = mass > ends[0] ? mass : ends[0];
        ends[1] = -softening > ends[1] ? -softening : ends[1];
        if (particles->own.first + body >= DC_ADVICE_BODIES)
            continue;
        const double *x = particles->position + 3 * body, *v = particles->velocity + 3 * body;
        advice->body[particles->own.first + body] =
            (dc_advice_body){{x[0], x[1], x[2]}, {v[0], v[1], v[2]}, mass, softening};
    }
    dc_team_allgather_in_place(team, advice->body, sizeof advice->body);
    dc_team_allreduce_reals(team, DC_MAX, ends, DC_COUNT(ends));
    advice->sources = (double)dc_team_allreduce_integer(team, DC_SUM, sources);
    advice->largest_mass = ends[0];
    advice->least_softening = -ends[1];
}

static double one_digit_below(double value) {
    const double exponent = floor(log10(value)), power = pow(10, fabs(exponent));
    return exponent < 0 ? fmax(1, floor(value * power)) / power
                        : fmax(1, floor(value / power)) * power;
}

/* For the pericentre q of the pair's Kepler orbit, which it passes at a speed v. There the leapfrog
 * is off by about (v dt / q)^2 / 8 of the pair's potential energy. `pull` is G times the mass that
 * bends their relative orbit, and `bond` is G m1 m2. */
static double step_for_pair(const dc_advice_body *a, const dc_advice_body *b, double pull,
                            double bond, double allowed) {
    double r2 = 0, v2 = 0, radial = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double x = a->position[axis] - b->position[axis],
                     v = a->velocity[axis] - b->velocity[axis];
        r2 += x * x;
        v2 += v * v;
        radial += x * v;
    }
    const double softening = fmax(a->softening, b->softening);
    const double energy = v2 / 2 - pull / hypot(sqrt(r2), softening);
    const double latus = fmax(0, r2 * v2 - radial * radial) / pull;
    const double eccentricity = sqrt(fmax(0, 1 + 2 * energy * latus / pull));
    const double q = hypot(latus / (1 + eccentricity), softening);
    /* No step suits a head-on fall without softening; a weak pair may have any. */
    if (!(q > 1e-9 * sqrt(r2)) || bond / q < allowed)
        return INFINITY;
    return q / sqrt(2 * (fmax(0, energy) + pull / q)) * fmin(0.3, sqrt(8 * allowed * q / bond));
}

static double step_for_pairs(const dc_step_advice *advice, const dc_external *external,
                             double allowed) {
    double step = INFINITY;
    for (const dc_advice_body *a = advice->body; a < advice->body + DC_ADVICE_BODIES; a++) {
        if (a->mass == 0)
            continue;
        for (const dc_advice_body *b = advice->body; b < a; b++)
            if (b->mass > 0)
                step = fmin(step, step_for_pair(a, b, advice->G * (a->mass + b->mass),
                                                advice->G * a->mass * b->mass, allowed));
        dc_advice_body unsoftened = *a;
        unsoftened.softening = 0;
        /* Near enough, each potential is a point mass that its own lengths soften. */
        for (const dc_external_term *term = external->term;
             term < external->term + external->count && term->kind < DC_EXTERNAL_LOGARITHMIC;
             term++) {
            const dc_advice_body centre = {.softening = term->b > 0 ? term->b : term->a};
            step = fmin(step,
                        step_for_pair(&unsoftened, &centre, term->GM, term->GM * a->mass, allowed));
        }
    }
    return step;
}

/* In a swarm, any two bodies may meet: a step must cross only a part of the softening, or without
 * one of the distance at which they deflect each other. Bodies that orbit a dominant one seldom
 * meet. */
static double step_for_encounters(const dc_step_advice *advice, const dc_totals *initial) {
    const double mass = initial->value[DC_TOTAL_MASS], softening = advice->least_softening;
    if (advice->largest_mass >= mass / 2)
        return INFINITY;
    const double speed2 =
        4 * (dc_totals_internal_kinetic(initial) - initial->value[DC_TOTAL_POTENTIAL]) / mass;
    const double length = softening > 0 ? softening : advice->G * mass / advice->sources / speed2;
    return 0.5 * length / sqrt(speed2 + 4 * advice->G * advice->largest_mass / length);
}

/* The error falls as dt^2, but only once the steps resolve the closest approaches. */
double dc_advised_dt(const dc_step_advice *advice, const dc_totals *initial,
                     const dc_external *external, double dt, double error) {
    const dc_energy_scales scales = dc_energy_scales_of(initial);
    const double closest =
        initial->periodic
            ? INFINITY
            : fmin(step_for_pairs(advice, external, AIM * fmin(scales.total, scales.internal)),
                   step_for_encounters(advice, initial));
    return one_digit_below(fmin(closest, dt * sqrt(fmin(0.25, AIM / error))));
}

/* The error falls as eta^2, and grows in step with the time. */
double dc_advised_eta(double eta, double error, double share, int order) {
    const double gain = fmin(0.25, AIM * share / error);
    return one_digit_below(fmin(LARGEST_ETA, eta * (order == 4 ? sqrt(gain) : gain)));
}

double dc_step_for_orbits(dc_team *team, const dc_particles *particles,
                          const dc_external *external) {
    double least = INFINITY;
    for (int64_t body = 0; external->count && body < particles->own.count; body++) {
        const double *x = particles->position + 3 * body;
        const dc_pull pull = dc_external_pull(external, x, NULL, particles->header.time);
        const double time2 = sqrt(dc_dot(x, x) / dc_dot(pull.acceleration, pull.acceleration));
        least = time2 > 0 ? fmin(least, time2) : least;
    }
    return 0.01 * sqrt(dc_team_allreduce_real(team, DC_MIN, least));
}
