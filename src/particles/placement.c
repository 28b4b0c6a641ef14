#include "particles/placement.h"

#include <math.h>

void dc_scale_bodies(dc_particles *particles, double mass, double length, double velocity) {
    for (int64_t body = 0; body < particles->own.count; body++) {
        particles->mass[body] *= mass;
        particles->softening[body] *= length;
    }
    for (int64_t i = 0; i < 3 * particles->own.count; i++) {
        particles->position[i] *= length;
        particles->velocity[i] *= velocity;
    }
}

/* From the axis `from` towards the next one. */
static void turn(double *vectors, int64_t count, int from, double angle) {
    const double cosine = cos(angle), sine = sin(angle);
    for (double *pair = vectors + from; count; count--, pair += 3) {
        const double first = pair[0];
        pair[0] = cosine * first - sine * pair[1];
        pair[1] = sine * first + cosine * pair[1];
    }
}

void dc_turn_bodies(dc_particles *particles, double inclination, double node) {
    double *const both[] = {particles->position, particles->velocity};
    for (int i = 0; i < DC_COUNT(both); i++) {
        turn(both[i], particles->own.count, 1, inclination);
        turn(both[i], particles->own.count, 0, node);
    }
}

void dc_move_bodies(dc_particles *particles, dc_state_vector by, double factor) {
    for (int64_t i = 0; i < 3 * particles->own.count; i++) {
        particles->position[i] += factor * by.x[i % 3];
        particles->velocity[i] += factor * by.v[i % 3];
    }
}

/* r = p / (1 + e cos f), for the true anomaly f. */
dc_state_vector dc_kepler_approach(double GM, double pericentre, double eccentricity,
                                   double separation) {
    const double p = pericentre * (1 + eccentricity), speed = sqrt(GM / p);
    const double cosine =
        eccentricity > 0 ? fmax(-1, fmin(1, (p / separation - 1) / eccentricity)) : 1;
    const double sine = -sqrt((1 - cosine) * (1 + cosine));
    return (dc_state_vector){{separation * cosine, separation * sine},
                             {-speed * sine, speed * (eccentricity + cosine)}};
}
