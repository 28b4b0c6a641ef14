#include "particles/totals.h"

#include "base/passes.h"

#include <math.h>
#include <string.h>

static void add_external(dc_exact_sum *sum, double mass, const double *velocity, dc_pull pull) {
    double shadow = 0;
    for (int axis = 0; axis < 3; axis++)
        shadow -= mass * (velocity[axis] * pull.jerk[axis] / 12 +
                          pull.acceleration[axis] * pull.acceleration[axis] / 24);
    dc_sum_add(&sum[DC_TOTAL_EXTERNAL], mass * pull.potential);
    dc_sum_add(&sum[DC_TOTAL_EXTERNAL_SHADOW], isfinite(shadow) ? shadow : 0);
}

void dc_whole_potentials(const dc_particles *particles, const dc_external *external,
                         double *whole) {
    for (int64_t body = 0; body < particles->own.count; body++)
        whole[body] =
            particles->potential[body] +
            dc_external_pull(external, particles->position + 3 * body, NULL, particles->header.time)
                .potential;
}

double dc_total_mass(dc_team *team, const dc_particles *particles) {
    dc_exact_sum sum = {0};
    for (int64_t body = 0; body < particles->own.count; body++)
        dc_sum_add(&sum, particles->mass[body]);
    dc_team_sum_exactly(team, &sum, 1);
    return dc_sum_value(&sum);
}

double dc_largest_softening(dc_team *team, const dc_particles *particles) {
    double largest = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        largest = particles->softening[body] > largest ? particles->softening[body] : largest;
    return dc_team_allreduce_real(team, DC_MAX, largest);
}

static void add_bodies(dc_exact_sum *sum, const dc_particles *particles, dc_range bodies,
                       const dc_external *external, double time) {
    const double a = dc_scale_factor(&particles->header, time), to_momentum = a * sqrt(a);
    for (int64_t body = bodies.first; body < dc_range_end(bodies); body++) {
        const double *x = particles->position + 3 * body, *v = particles->velocity + 3 * body;
        double mass = particles->mass[body];
        dc_sum_add(&sum[DC_TOTAL_MASS], mass);
        dc_sum_add(&sum[DC_TOTAL_KINETIC],
                   0.5 * a * mass * (v[0] * v[0] + v[1] * v[1] + v[2] * v[2]));
        if (particles->potential)
            dc_sum_add(&sum[DC_TOTAL_POTENTIAL], 0.5 / a * mass * particles->potential[body]);
        if (external->count && mass > 0)
            add_external(sum, mass, v, dc_external_pull(external, x, v, time));
        for (int axis = 0; axis < 3; axis++) {
            int j = (axis + 1) % 3, k = (axis + 2) % 3;
            dc_sum_add(&sum[DC_TOTAL_MOMENTUM + axis], to_momentum * mass * v[axis]);
            if (!particles->header.cosmology.periodic)
                dc_sum_add(&sum[DC_TOTAL_ANGULAR_MOMENTUM + axis],
                           mass * (x[j] * v[k] - x[k] * v[j]));
        }
    }
}

void dc_totals_sum(dc_totals *totals, const dc_particles *particles, const dc_external *external,
                   double time) {
    const int64_t count = particles->own.count, parts = dc_ceil_div(count, DC_THREADED_ITEMS);
    memset(totals->sum, 0, sizeof totals->sum);
    totals->periodic = particles->header.cosmology.periodic;
#pragma omp parallel for schedule(dynamic) if (parts > 1)
    for (int64_t part = 0; part < parts; part++) {
        dc_exact_sum sum[DC_TOTALS] = {0};
        add_bodies(sum, particles, dc_split(count, parts, part), external, time);
#pragma omp critical
        for (int i = 0; i < DC_TOTALS; i++)
            dc_sum_merge(&totals->sum[i], &sum[i]);
    }
}

bool dc_totals_merge(dc_team *team, dc_totals *totals) {
    dc_team_sum_exactly(team, totals->sum, DC_TOTALS);
    bool finite = true;
    for (int i = 0; i < DC_TOTALS; i++) {
        totals->value[i] = dc_sum_value(&totals->sum[i]);
        finite &= isfinite(totals->value[i]) != 0;
    }
    return finite;
}

dc_status dc_totals_of_input(dc_team *team, dc_totals *totals, const dc_particles *particles,
                             const dc_external *external) {
    dc_totals_sum(totals, particles, external, particles->header.time);
    if (!dc_totals_merge(team, totals))
        return dc_refuse(&team->error, "the input's energy or momentum lies beyond the range of "
                                       "doubles; use other units");
    double binding = -dc_totals_potential(totals);
    double kinetic =
        external->count ? totals->value[DC_TOTAL_KINETIC] : dc_totals_internal_kinetic(totals);
    if (totals->value[DC_TOTAL_MASS] == 0 && !external->count)
        dc_team_say(team, DC_WARNING, "no body has mass, so there are no forces");
    if (!totals->periodic && dc_has_only_masses(external) && binding > 0 &&
        2 * kinetic > 10 * binding)
        dc_team_say(team, DC_WARNING,
                    "2K/|W| is %.3g, so the bodies are far from bound; is G = %g "
                    "right for these units? See --units and --G",
                    2 * kinetic / binding, particles->header.units.G);
    return DC_OK;
}

double dc_totals_potential(const dc_totals *totals) {
    return totals->value[DC_TOTAL_POTENTIAL] + totals->value[DC_TOTAL_EXTERNAL];
}

double dc_totals_internal_kinetic(const dc_totals *totals) {
    const double mass = totals->value[DC_TOTAL_MASS], *momentum = totals->value + DC_TOTAL_MOMENTUM;
    double bulk = 0;
    for (int axis = 0; mass > 0 && axis < 3; axis++)
        bulk += 0.5 * momentum[axis] * (momentum[axis] / mass);
    return fmax(0, totals->value[DC_TOTAL_KINETIC] - bulk);
}

/* On a parabolic orbit the energy is zero but for rounding, and only its parts give a scale. */
static double scale_of(double kinetic, double potential) {
    double energy = fabs(kinetic + potential), parts = kinetic + fabs(potential);
    return energy > 1e-12 * parts ? energy : parts;
}

double dc_totals_energy_scale(const dc_totals *totals) {
    return scale_of(totals->value[DC_TOTAL_KINETIC], dc_totals_potential(totals));
}

double dc_totals_internal_factor(const dc_totals *totals) {
    double own = totals->value[DC_TOTAL_POTENTIAL];
    return own < 0 && !totals->periodic
               ? dc_totals_energy_scale(totals) / scale_of(dc_totals_internal_kinetic(totals), own)
               : NAN;
}
