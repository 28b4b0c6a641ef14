#include "io/particles/held.h"

enum { REAL = sizeof(double), VECTOR = sizeof(double[3]) };

static void read_held(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const dc_held_bodies *held = source->request.held;
    dc_team_repartition(team, REAL, held->mass, held->own, particles->mass, particles->own);
    dc_team_repartition(team, VECTOR, held->position, held->own, particles->position,
                        particles->own);
    dc_team_repartition(team, VECTOR, held->velocity, held->own, particles->velocity,
                        particles->own);
    if (held->has_softening)
        dc_team_repartition(team, REAL, held->softening, held->own, particles->softening,
                            particles->own);
}

void dc_held_bodies_open(dc_particle_source *source) {
    const dc_held_bodies *held = source->request.held;
    source->header =
        (dc_particle_header){.total = held->total, .has_softening = held->has_softening};
    source->read = read_held;
}

void dc_held_bodies_update(dc_team *team, const dc_held_bodies *held,
                           const dc_particles *particles) {
    dc_team_repartition(team, VECTOR, particles->position, particles->own, held->position,
                        held->own);
    dc_team_repartition(team, VECTOR, particles->velocity, particles->own, held->velocity,
                        held->own);
}
