#include "io/particles/galaxy.h"

#include "io/particles/particles.h"

#include <math.h>

/* The disc's tables span these radii, in scale lengths, evenly in the logarithm. */
#define INNERMOST 0.01
#define OUTERMOST 12.0

enum { LAST = DC_DISC_POINTS - 1, WAVENUMBERS = 8000, HEIGHTS = 32 };
#define WAVENUMBER_STEP 0.025

static double log_step(void) {
    return log(OUTERMOST / INNERMOST) / LAST;
}

static double scaled_radius_at(int place) {
    return INNERMOST * exp(log_step() * place);
}

static double value_at(const double *table, double scaled_radius) {
    const double place = fmin(LAST, fmax(0, log(scaled_radius / INNERMOST) / log_step()));
    const int below = (int)fmin(place, LAST - 1);
    return table[below] + (place - below) * (table[below + 1] - table[below]);
}

static double log_slope(const double *table, int place) {
    const int below = place - (place > 0), above = place + (place < LAST);
    return log(table[above] / table[below]) / (log_step() * (above - below));
}

static double halo_mass(const dc_galaxy *galaxy) {
    return 1 - galaxy->disc_mass - galaxy->bulge_mass;
}

static double spheres_within(const dc_galaxy *galaxy, double radius) {
    return halo_mass(galaxy) * pow(radius / (radius + 1), 2) +
           galaxy->bulge_mass * pow(radius / (radius + galaxy->bulge_scale), 2);
}

/* The last factor is for the disc's thickness, and is exact near the centre and far from it. */
static double all_within(const void *context, double radius) {
    const dc_galaxy *galaxy = context;
    const double x = radius / galaxy->disc_scale;
    return spheres_within(galaxy, radius) + galaxy->disc_mass * (-expm1(-x) - x * exp(-x)) *
                                                radius / hypot(radius, 1.5 * galaxy->disc_height);
}

/* R ∂Φ/∂R and z ∂Φ/∂z as Hankel transforms, averaged over the height. Two bodies of a sech² disc
 * differ in height by z₀ on average, so the mean of e^(-k|Δz|) is close to 1 / (1 + k z₀). */
static void find_own_gravity(dc_galaxy *galaxy, int place) {
    const double x = scaled_radius_at(place), height = galaxy->disc_height / galaxy->disc_scale;
    double circular = 0, vertical = 0;
    for (int i = 0; i < WAVENUMBERS; i++) {
        const double k = WAVENUMBER_STEP * (i + 0.5), taper = exp(-pow(3.0 * i / WAVENUMBERS, 2));
        const double term = WAVENUMBER_STEP * taper * k / pow(1 + k * k, 1.5) / (1 + k * height);
        circular += term * x * j1(k * x);
        vertical += term * height / 2 * j0(k * x) / (1 + k * height);
    }
    galaxy->circular[place] = circular * galaxy->disc_mass / galaxy->disc_scale;
    galaxy->vertical[place] = fmax(0, vertical) * galaxy->disc_mass / galaxy->disc_scale;
}

/* Toomre's Q sets the radial dispersion, epicycles the azimuthal one, and the radial Jeans equation
 * the asymmetric drift. */
bool dc_galaxy_prepare(dc_galaxy *galaxy) {
    dc_sphere_hernquist_in(&galaxy->halo, 1, all_within, galaxy);
    dc_sphere_hernquist_in(&galaxy->bulge, galaxy->bulge_scale, all_within, galaxy);
    double speed2[DC_DISC_POINTS];
#pragma omp parallel for
    for (int i = 0; i <= LAST; i++) {
        const double R = galaxy->disc_scale * scaled_radius_at(i);
        find_own_gravity(galaxy, i);
        speed2[i] = galaxy->circular[i] + spheres_within(galaxy, R) / R;
    }
    for (int i = 0; i <= LAST; i++) {
        const double x = scaled_radius_at(i), ratio = (2 + log_slope(speed2, i)) / 4; /* κ² / 4Ω² */
        const double surface_by_R =
            galaxy->disc_mass * x * exp(-x) / (2 * M_PI * galaxy->disc_scale);
        galaxy->radial[i] = pow(3.36 * galaxy->Q * surface_by_R, 2) / (4 * ratio * speed2[i]);
        galaxy->azimuthal[i] = ratio * galaxy->radial[i];
    }
    bool rotates = true;
    for (int i = 0; i <= LAST; i++) {
        galaxy->drift[i] =
            galaxy->azimuthal[i] -
            galaxy->radial[i] * (1 - scaled_radius_at(i) + log_slope(galaxy->radial, i));
        rotates &= galaxy->drift[i] < speed2[i];
    }
    return rotates;
}

/* The vertical Jeans equation in the spheres' field: their mean pull on the mass above a height,
 * times that mass over the density. `level` is tanh(|z| / z₀). */
static double vertical_from_spheres(const dc_galaxy *galaxy, double R, double level) {
    double pull = 0;
    for (int i = 0; i < HEIGHTS; i++) {
        const double z = galaxy->disc_height * atanh(level + (1 - level) * (i + 0.5) / HEIGHTS);
        const double radius = hypot(R, z);
        pull += spheres_within(galaxy, radius) * z / pow(radius, 3) / HEIGHTS;
    }
    return pull * galaxy->disc_height / (1 + level);
}

static dc_drawn_body disc_body(const dc_galaxy *galaxy, dc_random *random) {
    const double x = dc_exponential_disc_radius(random, OUTERMOST), R = galaxy->disc_scale * x;
    const double angle = 2 * M_PI * dc_random_uniform(random);
    const double level = (1 - 1e-9) * (2 * dc_random_uniform(random) - 1);
    const double z = galaxy->disc_height * atanh(level), radius = hypot(R, z);
    const double circular =
        value_at(galaxy->circular, x) + spheres_within(galaxy, radius) * R * R / pow(radius, 3);
    const double outward = sqrt(value_at(galaxy->radial, x)) * dc_random_normal(random);
    const double around = sqrt(fmax(0, circular - value_at(galaxy->drift, x))) +
                          sqrt(value_at(galaxy->azimuthal, x)) * dc_random_normal(random);
    const double upward =
        sqrt(value_at(galaxy->vertical, x) + vertical_from_spheres(galaxy, R, fabs(level))) *
        dc_random_normal(random);
    return (dc_drawn_body){.type = DC_DISC,
                           .position = {R * cos(angle), R * sin(angle), z},
                           .velocity = {outward * cos(angle) - around * sin(angle),
                                        outward * sin(angle) + around * cos(angle), upward}};
}

dc_drawn_body dc_galaxy_body(const dc_galaxy *galaxy, int64_t index, dc_random *random) {
    const int64_t stars = llround(galaxy->stars * (double)galaxy->bodies),
                  halo = galaxy->bodies - stars;
    const double share = galaxy->bulge_mass / (galaxy->disc_mass + galaxy->bulge_mass);
    const int64_t bulge = dc_min(stars - 1, (int64_t)ceil(share * (double)stars - 1e-6));
    dc_drawn_body made;
    if (index < halo) {
        made =
            dc_sphere_body(&galaxy->halo, DC_DRAWN_SHARE * dc_sphere_mass(&galaxy->halo), random);
        made.mass = halo_mass(galaxy) / (double)halo;
    } else if (index < galaxy->bodies - bulge) {
        made = disc_body(galaxy, random);
        made.mass = galaxy->disc_mass / (double)(stars - bulge);
    } else {
        made =
            dc_sphere_body(&galaxy->bulge, DC_DRAWN_SHARE * dc_sphere_mass(&galaxy->bulge), random);
        made.type = DC_BULGE;
        made.mass = galaxy->bulge_mass / (double)bulge;
    }
    return made;
}
