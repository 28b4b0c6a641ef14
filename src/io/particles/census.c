#include "io/particles/census.h"

#include <float.h>
#include <math.h>

enum { MIXED, WIDE_IDS, RENUMBERED, NEEDS_DOUBLE, BEYOND_SINGLE, FLAGS };

/* Minima are kept negated, so that one reduction finds them with the maxima. */
typedef struct {
    double most, negated_least;
} extremes;

static void widen(extremes *range, double value) {
    range->most = value > range->most ? value : range->most;
    range->negated_least = -value > range->negated_least ? -value : range->negated_least;
}

static double common_value(extremes range) {
    return range.most == -range.negated_least ? range.most : -1;
}

static void check_reals(const dc_particles *particles, int64_t flags[FLAGS]) {
    for (dc_field field = 0; field < DC_FIELDS; field++) {
        const double *values = dc_particle_reals(particles, field);
        int64_t count = values ? particles->own.count * dc_field_components(field) : 0;
        for (int64_t i = 0; i < count; i++) {
            double size = fabs(values[i]);
            flags[BEYOND_SINGLE] |=
                size > FLT_MAX || (field == DC_FIELD_MASS && size > 0 && size < FLT_MIN);
            flags[NEEDS_DOUBLE] |=
                field != DC_FIELD_SOFTENING && (size > FLT_MAX || (float)size != size);
        }
    }
}

static int fit_of(const dc_extra *extra, const void *values, int64_t index) {
    bool negative;
    if (extra->kind != DC_EXTRA_REAL)
        return dc_extra_integer(extra, values, index, &negative) > UINT64_C(1) << 53
                   ? DC_FIT_LONG_INTEGERS
                   : DC_FIT_EXACT;
    const double size = fabs(dc_extra_real(extra, values, index));
    if (!isfinite(size) || (size <= FLT_MAX && (float)size == size))
        return DC_FIT_EXACT;
    return size > FLT_MAX || (float)size == 0 ? DC_FIT_OUT_OF_RANGE : DC_FIT_ROUNDED;
}

static void check_extras(const dc_particles *particles, const int64_t own[DC_TYPES],
                         int64_t fit[DC_MOST_EXTRAS]) {
    const dc_extras *extras = &particles->header.extras;
    for (int i = 0; i < extras->count; i++) {
        const dc_extra *extra = &extras->field[i];
        const int64_t count =
            extra->width == 8 ? dc_extra_bodies(extra, own) * extra->components : 0;
        for (int64_t at = 0; at < count; at++)
            fit[i] = dc_max(fit[i], fit_of(extra, particles->extra[i], at));
    }
}

void dc_take_census(dc_team *team, const dc_particles *particles, dc_census *census) {
    enum { MASS, SOFTENING, INDEX, MEASURES };
    extremes seen[DC_TYPES][MEASURES];
    int64_t flags[FLAGS] = {0};
    *census = (dc_census){0};
    for (int type = 0; type < DC_TYPES; type++)
        for (int measure = 0; measure < MEASURES; measure++)
            seen[type][measure] = (extremes){-INFINITY, -INFINITY};
    for (int64_t body = 0; body < particles->own.count; body++) {
        int type = particles->type[body];
        census->before[type] = ++census->count[type];
        widen(&seen[type][MASS], particles->mass[body]);
        widen(&seen[type][SOFTENING], particles->softening[body]);
        widen(&seen[type][INDEX], (double)(particles->own.first + body));
        flags[WIDE_IDS] |= particles->id[body] > UINT32_MAX;
        flags[RENUMBERED] |= particles->id[body] != (uint64_t)(particles->own.first + body + 1);
    }
    check_reals(particles, flags);
    check_extras(particles, census->count, census->extra_fit);
    if (particles->header.extras.count)
        dc_team_allreduce_integers(team, DC_MAX, census->extra_fit, particles->header.extras.count);
    dc_team_allreduce_integers(team, DC_SUM, census->count, DC_TYPES);
    dc_team_exscan(team, census->before, DC_TYPES);
    dc_team_allreduce_integers(team, DC_MAX, flags, FLAGS);
    dc_team_allreduce_reals(team, DC_MAX, (double *)seen, sizeof seen / (sizeof(double)));

    int64_t counted = 0;
    for (int type = 0; type < DC_TYPES; type++) {
        census->mass[type] = common_value(seen[type][MASS]);
        census->softening[type] = common_value(seen[type][SOFTENING]);
        counted += census->count[type];
        census->mixed |= census->count[type] && seen[type][INDEX].most != (double)(counted - 1);
    }
    census->wide_ids = flags[WIDE_IDS];
    census->renumbered = flags[RENUMBERED] || census->mixed;
    census->needs_double = flags[NEEDS_DOUBLE];
    census->beyond_single = flags[BEYOND_SINGLE];
}

void dc_weigh_types(dc_team *team, const dc_particles *particles, int64_t count[DC_TYPES],
                    double mass[DC_TYPES]) {
    dc_exact_sum sums[DC_TYPES] = {0};
    memset(count, 0, DC_TYPES * sizeof *count);
    for (int64_t body = 0; body < particles->own.count; body++) {
        count[particles->type[body]]++;
        dc_sum_add(&sums[particles->type[body]], particles->mass[body]);
    }
    dc_team_allreduce_integers(team, DC_SUM, count, DC_TYPES);
    dc_team_sum_exactly(team, sums, DC_TYPES);
    for (int type = 0; type < DC_TYPES; type++)
        mass[type] = dc_sum_value(&sums[type]);
}

int64_t dc_lattice_size(int64_t bodies) {
    const int64_t n = llrint(cbrt((double)bodies));
    return n * n * n == bodies ? n : 0;
}
