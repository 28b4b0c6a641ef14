#include "io/particles/softening_limit.h"

#include "io/particles/census.h"

#include <math.h>

/* A file may hold the lengths in single precision. */
#define SAME_LENGTH 1e-6

double dc_softening_epoch(const dc_particle_header *header) {
    const dc_cosmology *cosmology = &header->cosmology;
    if (cosmology->comoving == DC_COMOVING_SWIFT)
        return 1 / (1 + cosmology->redshift);
    return cosmology->comoving ? header->time : 0;
}

bool dc_softening_is_limited(const dc_particle_header *header, int type) {
    return header->has_softening && header->cosmology.comoving &&
           header->softening_limit[type].physical > 0;
}

double dc_softening_onset(const dc_particle_header *header) {
    double onset = INFINITY;
    for (int type = 0; type < DC_TYPES; type++) {
        const dc_softening_limit limit = header->softening_limit[type];
        if (dc_softening_is_limited(header, type))
            onset = fmin(onset, limit.physical / limit.comoving);
    }
    return onset;
}

void dc_limit_softenings(dc_particles *particles, double scale_factor) {
    if (isinf(dc_softening_onset(&particles->header)))
        return;
    for (int64_t body = 0; body < particles->own.count; body++) {
        const dc_softening_limit limit = particles->header.softening_limit[particles->type[body]];
        if (limit.physical > 0)
            particles->softening[body] = dc_limited_softening(limit, scale_factor);
    }
}

void dc_check_softening_limits(dc_team *team, dc_particles *particles) {
    dc_softening_limit *limits = particles->header.softening_limit;
    bool any = false;
    for (int type = 0; type < DC_TYPES; type++)
        any |= limits[type].physical != 0;
    if (!any)
        return;
    dc_census census;
    dc_take_census(team, particles, &census);
    for (int type = 0; type < DC_TYPES; type++) {
        const double length =
            dc_limited_softening(limits[type], dc_softening_epoch(&particles->header));
        const bool fits = length > 0 && fabs(census.softening[type] / length - 1) < SAME_LENGTH;
        if (census.count[type] && !fits && limits[type].physical > 0)
            particles->header.overruled_limits |= 1U << type;
        if (!census.count[type] || !fits || !isnormal(limits[type].physical) ||
            limits[type].physical < 0)
            limits[type] = (dc_softening_limit){0};
    }
}
