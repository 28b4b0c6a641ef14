#include "workloads/nbody/frame.h"

#include <math.h>

static double power_of_two_above(double value) {
    return value > 0 ? exp2(ceil(log2(value))) : 1;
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

/* Between the typical radius and the largest, so that the sums have room both for a hard binary
 * and for the farthest body; but never so far out that the bulk of the bodies runs out of room. */
static double choose_length(dc_team *team, const dc_particles *particles,
                            const dc_sample *positions, dc_precision precision) {
    double centre[3], farthest = 0, least_softening = INFINITY;
    dc_sample_median(positions, centre);
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        farthest = fmax(farthest, fabs(particles->position[i] - centre[i % 3]));
    for (int64_t body = 0; body < particles->own.count; body++)
        least_softening = fmin(least_softening, particles->softening[body]);
    farthest = dc_team_real(team, DC_MAX, farthest);
    double typical =
        fmax(dc_sample_radius(positions, centre, 0.5), dc_team_real(team, DC_MIN, least_softening));
    if (typical == 0)
        return power_of_two_above(farthest);
    double stretch = sqrt(fmax(1, farthest / typical));
    return power_of_two_above(typical * fmin(stretch, precision == DC_SINGLE ? 0x1p16 : 0x1p30));
}

dc_status dc_frame_choose(dc_team *team, const dc_particles *particles, dc_precision precision,
                          dc_frame *frame) {
    dc_sample positions, velocities;
    dc_sample_take(team, &positions, particles->header.total, particles->own, particles->position);
    dc_sample_take(team, &velocities, particles->header.total, particles->own, particles->velocity);
    dc_exact_sum mass = {0};
    for (int64_t body = 0; body < particles->own.count; body++)
        dc_sum_add(&mass, particles->mass[body]);
    dc_team_sum_exactly(team, &mass, 1);

    *frame = (dc_frame){.length = choose_length(team, particles, &positions, precision),
                        .mass = power_of_two_above(dc_sum_value(&mass))};
    frame->potential = particles->header.units.G * (frame->mass / frame->length);
    frame->acceleration = frame->potential / frame->length;
    if (precision == DC_SINGLE)
        dc_frame_follow(frame, &positions, &velocities, 0);
    if (!isnormal(frame->potential) || !isnormal(frame->acceleration))
        return dc_refuse(&team->error,
                         "with G = %g, a mass of %g and a size of %g, the forces lie "
                         "beyond the range of doubles; use other units",
                         particles->header.units.G, dc_sum_value(&mass), frame->length);
    return DC_OK;
}
