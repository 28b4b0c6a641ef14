#include "io/particles/equilibrium.h"

#include "io/particles/particles.h"

#include <math.h>

#define LEAST_RADIUS 1e-7
#define STEP 0.004

/* Of an NFW halo's radius. A steeper fall would break the convexity that random_speed needs. */
#define DECAY_LENGTH 0.25

enum { LAST = DC_SPHERE_POINTS - 1, HALVINGS = 40, KING_TERMS = 80 };

void dc_isotropic(dc_random *random, double length, double vector[3]) {
    double z = 2 * dc_random_uniform(random) - 1, angle = 2 * M_PI * dc_random_uniform(random);
    double across = length * sqrt(1 - z * z);
    vector[0] = across * cos(angle);
    vector[1] = across * sin(angle);
    vector[2] = length * z;
}

double dc_exponential_disc_radius(dc_random *random, double edge) {
    double x;
    do {
        x = -log(dc_random_uniform(random));
        x -= log(dc_random_uniform(random));
    } while (x > edge);
    return x;
}

/* A place is an index into the tables, and may lie between two. */
static double radius_at(double place) {
    return LEAST_RADIUS * exp(STEP * place);
}

static double place_of(double radius) {
    return fmin(LAST, fmax(0, log(radius / LEAST_RADIUS) / STEP));
}

static double value_at(const double *table, double place) {
    const int below = (int)fmin(place, LAST - 1);
    return table[below] + (place - below) * (table[below + 1] - table[below]);
}

/* For a cusp of 1/r. The caller has put the density's logarithmic slope by the radius into `slope`.
 */
static void integrate_cusp(dc_sphere *sphere, double (*mass_within)(const void *, double),
                           const void *system) {
    double last = 0;
    for (int i = 0; i <= LAST; i++) {
        const double rate = sphere->density[i] * pow(radius_at(i), 3);
        sphere->mass[i] = i ? sphere->mass[i - 1] + STEP * (last + rate) / 2 : rate / 2;
        last = rate;
    }
    for (int i = LAST; i >= 0; i--) {
        const double rate =
            (system ? mass_within(system, radius_at(i)) : sphere->mass[i]) / radius_at(i);
        sphere->depth[i] = i < LAST ? sphere->depth[i + 1] + STEP * (last + rate) / 2 : rate;
        sphere->slope[i] *= -sphere->density[i] / rate;
        last = rate;
    }
}

/* Its density is convex in any spherical potential. */
void dc_sphere_hernquist_in(dc_sphere *sphere, double scale,
                            double (*mass_within)(const void *system, double radius),
                            const void *system) {
    for (int i = 0; i <= LAST; i++) {
        const double r = radius_at(i) / scale;
        sphere->density[i] = 2 / (r * pow(1 + r, 3));
        sphere->slope[i] = -(1 + 4 * r) / (1 + r);
    }
    integrate_cusp(sphere, mass_within, system);
}

void dc_sphere_hernquist(dc_sphere *sphere) {
    dc_sphere_hernquist_in(sphere, 1, NULL, NULL);
}

void dc_sphere_nfw(dc_sphere *sphere, double concentration) {
    for (int i = 0; i <= LAST; i++) {
        const double r = radius_at(i), x = concentration * fmin(r, 1);
        sphere->density[i] = 1 / (x * (1 + x) * (1 + x));
        sphere->slope[i] = -(1 + 3 * x) / (1 + x);
        if (r <= 1)
            continue;
        const double power = sphere->slope[i] + 1 / DECAY_LENGTH; /* which keeps the slope whole */
        sphere->density[i] *= exp(power * log(r) - (r - 1) / DECAY_LENGTH);
        sphere->slope[i] = power - r / DECAY_LENGTH;
    }
    integrate_cusp(sphere, NULL, NULL);
}

/* The series of e^W erf √W from its term `first` on, but for a factor. From 2 it is King's density,
 * and from 1 that density's derivative. */
static double king_series(double W, int first) {
    double term = sqrt(fmax(W, 0)), sum = 0;
    for (int k = 1; k < KING_TERMS; k++) {
        term *= 2 * W / (2 * k + 1);
        sum += k >= first ? term : 0;
    }
    return sum;
}

/* Poisson's equation, by the midpoint rule. The velocity parameter is 1. */
void dc_sphere_king(dc_sphere *sphere, double W0) {
    const double scale = 9 / king_series(W0, 2);
    double W = W0, mass = 3 * pow(LEAST_RADIUS, 3);
    for (int i = 0; i <= LAST; i++) {
        sphere->mass[i] = mass;
        sphere->depth[i] = W;
        sphere->density[i] = scale * king_series(W, 2);
        sphere->slope[i] = scale * king_series(W, 1);
        const double r = radius_at(i), middle = radius_at(i + 0.5);
        const double middle_W = W - STEP / 2 * mass / r,
                     middle_mass = mass + STEP / 2 * sphere->density[i] * r * r * r;
        mass += STEP * scale * king_series(middle_W, 2) * middle * middle * middle;
        W = fmax(0, W - STEP * middle_mass / middle);
    }
}

double dc_sphere_mass_within(const dc_sphere *sphere, double radius) {
    return value_at(sphere->mass, place_of(radius));
}

double dc_sphere_radius_of(const dc_sphere *sphere, double mass) {
    double inner = 0, outer = LAST;
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (inner + outer) / 2;
        *(value_at(sphere->mass, middle) < mass ? &inner : &outer) = middle;
    }
    return radius_at(inner);
}

double dc_sphere_virial_radius(const dc_sphere *sphere) {
    double binding = 0;
    for (int i = 0; i <= LAST; i++)
        binding += STEP * sphere->mass[i] * sphere->density[i] * radius_at(i) * radius_at(i);
    return dc_sphere_mass(sphere) * dc_sphere_mass(sphere) / (2 * binding);
}

/* Eddington's formula, f(E) ∝ ∫ ρ''(ψ) / √(E - ψ) dψ, makes f a mixture of parts, one for each
 * depth ψ. At the depth ψ₀ the parts up to ψ hold ρ(ψ) + ρ'(ψ) (ψ₀ - ψ) of the density. Within a
 * part, a velocity is three coordinates of a random point on a sphere of radius √(2 (ψ₀ - ψ)) in
 * four dimensions. So f itself is never needed, if ρ(ψ) is convex. */
static double random_speed(const dc_sphere *sphere, double radius, dc_random *random) {
    double inner = place_of(radius), outer = LAST;
    const double depth = value_at(sphere->depth, inner);
    const double wanted = dc_random_uniform(random) * value_at(sphere->density, inner);
    for (int i = 0; i < HALVINGS; i++) {
        const double middle = (inner + outer) / 2;
        const double held =
            value_at(sphere->density, middle) +
            value_at(sphere->slope, middle) * (depth - value_at(sphere->depth, middle));
        *(held > wanted ? &inner : &outer) = middle;
    }
    const double share = dc_random_uniform(random),
                 turn = cos(2 * M_PI * dc_random_uniform(random));
    return sqrt(2 * fmax(0, depth - value_at(sphere->depth, inner)) * (1 - share * turn * turn));
}

dc_drawn_body dc_sphere_body(const dc_sphere *sphere, double mass, dc_random *random) {
    const double radius = dc_sphere_radius_of(sphere, mass * dc_random_uniform(random));
    dc_drawn_body made = {.type = DC_HALO};
    dc_isotropic(random, radius, made.position);
    dc_isotropic(random, random_speed(sphere, radius, random), made.velocity);
    return made;
}
