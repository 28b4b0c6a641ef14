#include "particles/bulk.h"

double dc_bulk_motion(dc_team *team, const dc_particles *particles, double velocity[3]) {
    enum { MASS = 3 };
    dc_exact_sum sums[MASS + 1] = {0};
    for (int64_t body = 0; body < particles->own.count; body++) {
        dc_sum_add(&sums[MASS], particles->mass[body]);
        for (int axis = 0; axis < 3; axis++)
            dc_sum_add(&sums[axis], particles->mass[body] * particles->velocity[3 * body + axis]);
    }
    dc_team_sum_exactly(team, sums, DC_COUNT(sums));
    const double mass = dc_sum_value(&sums[MASS]);
    for (int axis = 0; axis < 3; axis++)
        velocity[axis] = mass > 0 ? dc_sum_over(&sums[axis], mass) : 0;
    return mass;
}
