#include "particles/frame.h"

#include "base/passes.h"
#include "host/arrays/arrays.h"

#include <math.h>
#include <string.h>

static double power_of_two_above(double value) {
    return value > 0 ? exp2(ceil(log2(value))) : 1;
}

/* One instruction, where fmax is a call. */
static double larger(double a, double b) {
    return a > b ? a : b;
}

void dc_frame_follow(dc_frame *frame, const dc_sample *positions, const dc_sample *velocities,
                     double elapsed) {
    dc_sample_median(positions, frame->origin);
    dc_sample_median(velocities, frame->velocity);
    frame->elapsed = elapsed;
    /* Among few bodies the median is one body's orbital speed; follow only a true drift. */
    const double *drift = frame->velocity;
    if (hypot(hypot(drift[0], drift[1]), drift[2]) <= 3 * dc_sample_radius(velocities, drift, 0.75))
        for (int axis = 0; axis < 3; axis++)
            frame->velocity[axis] = 0;
}

/* Where most of the bodies are. */
typedef struct {
    double centre[3], radius;
    dc_frame frame; /* without its units */
} bulk;

static bulk find_bulk(dc_team *team, const dc_particles *particles, dc_precision precision) {
    const int64_t total = particles->header.total;
    const bool follows = precision == DC_SINGLE && particles->velocity;
    dc_sample positions, velocities;
    dc_sample_take_at_root(team, &positions, total, particles->own, particles->position);
    if (follows)
        dc_sample_take_at_root(team, &velocities, total, particles->own, particles->velocity);
    bulk found = {0};
    if (!team->rank) {
        dc_sample_median(&positions, found.centre);
        found.radius = dc_sample_radius(&positions, found.centre, 0.5);
        if (follows)
            dc_frame_follow(&found.frame, &positions, &velocities, 0);
        else if (precision == DC_SINGLE)
            memcpy(found.frame.origin, found.centre, sizeof found.centre);
    }
    dc_team_broadcast(team, 0, &found, sizeof found);
    return found;
}

/* Between the typical radius and the largest, so that the sums have room both for a hard binary
 * and for the farthest body; but never so far out that the bulk of the bodies runs out of room. */
static double choose_length(dc_team *team, const dc_particles *particles, const double centre[3],
                            double radius, dc_precision precision) {
    const int64_t count = particles->own.count;
    const double *position = particles->position, x = centre[0], y = centre[1], z = centre[2];
    double farthest = 0, least_softening = INFINITY;
#pragma omp parallel for reduction(max : farthest) if (count > DC_THREADED_ITEMS)
    for (int64_t body = 0; body < count; body++) {
        const double *own = position + 3 * body;
        farthest =
            larger(farthest, larger(fabs(own[0] - x), larger(fabs(own[1] - y), fabs(own[2] - z))));
    }
    if (particles->softening) {
#pragma omp parallel for reduction(min : least_softening) if (count > DC_THREADED_ITEMS)
        for (int64_t body = 0; body < count; body++)
            if (particles->softening[body] < least_softening)
                least_softening = particles->softening[body];
    } else {
        least_softening = particles->common_softening;
    }
    farthest = dc_team_allreduce_real(team, DC_MAX, farthest);
    double typical = fmax(radius, dc_team_allreduce_real(team, DC_MIN, least_softening));
    if (typical == 0)
        return power_of_two_above(farthest);
    double stretch = sqrt(fmax(1, farthest / typical));
    return power_of_two_above(typical * fmin(stretch, precision == DC_SINGLE ? 0x1p16 : 0x1p30));
}

/* The total mass, unless one body has nearly all of it. That body feels only the rest, yet carries
 * half the potential energy; so the unit moves down, as far as close pairs can spare the room. */
static double choose_mass(dc_team *team, dc_isa isa, const dc_particles *particles,
                          dc_precision precision) {
    const double room_below = precision == DC_SINGLE ? 0x1p40 : 0x1p59;
    const double room_above = precision == DC_SINGLE ? 0x1p28 : 0x1p40;
    dc_moments masses = dc_host_moments(isa, particles->own.count, particles->mass);
    dc_team_merge_moments(team, &masses, 1);
    const double total = dc_sum_value(&masses.sum);
    dc_sum_add(&masses.sum, -dc_moments_stat(&masses, DC_STAT_MAX));
    const double rest = dc_sum_value(&masses.sum);
    const double unit = rest > 0 ? fmin(total, rest * room_below) : total;
    if (unit * room_above * 0x1p8 < total)
        dc_team_say(team, DC_WARNING,
                    "one body outweighs all others %.1e times, so the force on it, and the energy, "
                    "lose digits; the others' orbits do not. Give them a mass of 0%s",
                    total / rest, precision == DC_SINGLE ? ", or use --precision double" : "");
    return power_of_two_above(fmax(unit, total / room_above));
}

dc_status dc_frame_choose(dc_team *team, dc_isa isa, const dc_particles *particles,
                          dc_precision precision, dc_frame *frame) {
    const bulk found = find_bulk(team, particles, precision);
    *frame = found.frame;
    frame->length = choose_length(team, particles, found.centre, found.radius, precision);
    frame->mass = choose_mass(team, isa, particles, precision);
    frame->potential = particles->header.units.G * (frame->mass / frame->length);
    frame->acceleration = frame->potential / frame->length;
    if (!isnormal(frame->potential) || !isnormal(frame->acceleration))
        return dc_refuse(&team->error,
                         "with G = %g, masses near %g and lengths near %g, the forces lie "
                         "beyond the range of doubles; use other units",
                         particles->header.units.G, frame->mass, frame->length);
    return DC_OK;
}
