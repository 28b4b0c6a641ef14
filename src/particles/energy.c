#include "particles/energy.h"

#include <math.h>

/* Below this share of K0 + |W0|, a change of the internal energy cannot be told from rounding. */
#define LEAST_SHARE 1e-10

/* Below this one, it cannot be told from an error of the orbit that nobody has booked. */
#define LEAST_SHARE_ON_ORBIT 1e-5

/* A pair that starts at its pericentre has a far larger K + |W| than it has `later`. */
static double scale_of(double kinetic, double potential, double later) {
    return fmax(fabs(kinetic + potential), 0.1 * fmin(kinetic + fabs(potential), later));
}

static double parts_of(const dc_totals *totals) {
    return totals->value[DC_TOTAL_KINETIC] + fabs(dc_totals_potential(totals));
}

static bool is_on_orbit(const dc_totals *totals) {
    return totals->value[DC_TOTAL_EXTERNAL] != 0 || totals->value[DC_TOTAL_EXTERNAL_SHADOW] != 0;
}

static dc_energy_scales scales_between(const dc_totals *initial, const dc_totals *now) {
    const double kinetic = initial->value[DC_TOTAL_KINETIC],
                 potential = dc_totals_potential(initial), own = initial->value[DC_TOTAL_POTENTIAL];
    const double total = scale_of(kinetic, potential, parts_of(now));
    const double internal =
        scale_of(dc_totals_internal_kinetic(initial), own,
                 dc_totals_internal_kinetic(now) - now->value[DC_TOTAL_POTENTIAL]);
    const double least = LEAST_SHARE * parts_of(initial);
    const bool tracers = is_on_orbit(initial) && internal < least;
    return (dc_energy_scales){total, own < 0 && !tracers ? fmax(least, internal) : total};
}

dc_energy_scales dc_energy_scales_of(const dc_totals *initial) {
    return scales_between(initial, initial);
}

double dc_energy_rescaled(const dc_totals *initial, double error) {
    if (initial->periodic)
        return error;
    const dc_energy_scales scales = dc_energy_scales_of(initial);
    const double scale = fmin(scales.total, scales.internal);
    return scale > 0 ? error * (dc_totals_energy_scale(initial) / scale) : 0;
}

static double energy_of(const dc_totals *totals) {
    return totals->value[DC_TOTAL_KINETIC] + dc_totals_potential(totals);
}

/* The energy after booking the work from outside. The kicks of an external potential do not do
 * quite the work that the potential shows; and the tree's forces push the centre of mass a little.
 */
static double booked_energy(const dc_totals *totals, bool on_orbit, double dt) {
    return on_orbit ? energy_of(totals) + dt * dt * totals->value[DC_TOTAL_EXTERNAL_SHADOW]
                    : dc_totals_internal_kinetic(totals) + totals->value[DC_TOTAL_POTENTIAL];
}

/* What an error of the orbit may still leave after the booking, times ten. Under the leapfrog with
 * forces that conserve momentum, that is a small part of what was booked. */
static double orbit_scale(const dc_totals *initial, const dc_totals *now, double dt, bool by_tree) {
    const double unbooked = LEAST_SHARE_ON_ORBIT * parts_of(initial);
    const double booked = dt * dt *
                          fmax(fabs(initial->value[DC_TOTAL_EXTERNAL_SHADOW]),
                               fabs(now->value[DC_TOTAL_EXTERNAL_SHADOW]));
    return dt > 0 && !by_tree ? fmin(booked, unbooked) : unbooked;
}

double dc_energy_unexplained(const dc_totals *initial, const dc_totals *now, double dt,
                             bool by_tree) {
    dc_energy_scales scales = scales_between(initial, now);
    if (scales.total == 0)
        return 0;
    const bool on_orbit = is_on_orbit(initial);
    if (on_orbit)
        scales.internal = fmax(scales.internal, orbit_scale(initial, now, dt, by_tree));
    const double change = fabs(energy_of(now) - energy_of(initial));
    const double booked =
        fabs(booked_energy(now, on_orbit, dt) - booked_energy(initial, on_orbit, dt));
    return fmax(fmin(change, booked) / scales.internal,
                change / fmax(scales.total, scales.internal));
}

double dc_layzer_irvine_error(const dc_particle_header *header, const dc_totals *initial,
                              const dc_totals *now, const double times[2], double loss,
                              double work) {
    const double first = dc_scale_factor(header, times[0]), a = dc_scale_factor(header, times[1]);
    const double mass = now->value[DC_TOTAL_MASS];
    /* The potential energy may pass through 0, but that between neighbours gives it a scale. */
    const double graininess = header->units.G * mass * mass / header->cosmology.box_size /
                              pow((double)header->total, 2.0 / 3);
    const double scale = a * now->value[DC_TOTAL_KINETIC] + loss +
                         fmax(graininess, first * fabs(initial->value[DC_TOTAL_POTENTIAL]));
    return scale > 0 ? (a * energy_of(now) + loss - work - first * energy_of(initial)) / scale : 0;
}
