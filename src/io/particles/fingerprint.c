#include "io/particles/fingerprint.h"

#include "base/checksum.h"

#include <string.h>

dc_fingerprint dc_particles_fingerprint(dc_team *team, const dc_particles *particles) {
    uint64_t bodies = 0, softening = 0;
#pragma omp parallel for reduction(+ : bodies, softening)
    for (int64_t body = 0; body < particles->own.count; body++) {
        struct {
            uint64_t id, type;
            double mass, position[3], velocity[3];
        } row = {particles->id[body], particles->type[body], particles->mass[body]};
        memcpy(row.position, particles->position + 3 * body, sizeof row.position);
        memcpy(row.velocity, particles->velocity + 3 * body, sizeof row.velocity);
        uint64_t index = (uint64_t)(particles->own.first + body);
        bodies += dc_hash(&row, sizeof row, index);
        softening += dc_hash(particles->softening + body, sizeof(double), index);
    }
    bodies = dc_team_checksum(team, bodies) + dc_hash(&particles->header.time, sizeof(double), 0);
    return (dc_fingerprint){bodies, dc_team_checksum(team, softening)};
}
