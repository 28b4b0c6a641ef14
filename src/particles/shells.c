#include "particles/shells.h"

double dc_distance_from(const dc_particles *particles, int64_t body, const double centre[3]) {
    const double *x = particles->position + 3 * body;
    return hypot(hypot(x[0] - centre[0], x[1] - centre[1]), x[2] - centre[2]);
}

double dc_shell_edge(const dc_shells *shells, int shell) {
    return shell + 1 == shells->count ? shells->outer
                                      : shells->inner * pow(shells->outer / shells->inner,
                                                            (double)shell / (shells->count - 1));
}

int dc_shell_of(const dc_shells *shells, double radius) {
    if (radius <= shells->inner || radius > shells->outer)
        return radius <= shells->inner ? 0 : shells->count;
    const double place = log(radius / shells->inner) / log(shells->outer / shells->inner);
    return (int)fmin(shells->count - 1, ceil(place * (shells->count - 1)));
}

/* On the z axis, φ counts as 0. */
static void spherical_velocity(const dc_particles *particles, int64_t body, dc_state_vector centre,
                               double parts[3]) {
    double x[3], v[3];
    for (int axis = 0; axis < 3; axis++) {
        x[axis] = particles->position[3 * body + axis] - centre.x[axis];
        v[axis] = particles->velocity[3 * body + axis] - centre.v[axis];
    }
    const double across = hypot(x[0], x[1]), radius = hypot(across, x[2]);
    const double cos_phi = across > 0 ? x[0] / across : 1, sin_phi = across > 0 ? x[1] / across : 0;
    const double cos_theta = radius > 0 ? x[2] / radius : 1,
                 sin_theta = radius > 0 ? across / radius : 0;
    const double outward = cos_phi * v[0] + sin_phi * v[1];
    parts[0] = sin_theta * outward + cos_theta * v[2];
    parts[1] = cos_theta * outward - sin_theta * v[2];
    parts[2] = cos_phi * v[1] - sin_phi * v[0];
}

/* The first pass finds the means, and the second the spread about them. */
dc_status dc_measure_shells(dc_team *team, const dc_particles *particles, const dc_shells *shells,
                            int type, dc_shell *measured) {
    enum { MASS = 3, BODIES, SUMS };
    const size_t count = (size_t)shells->count;
    DC_SCOPED_ARENA(arena);
    dc_exact_sum(*sums)[SUMS] = dc_arena_alloc(&arena, shells->count, sizeof *sums, &team->error);
    if (dc_team_agree(team) || !sums)
        return team->error.status;
    for (int pass = 0; pass < 2; pass++) {
        memset(sums, 0, count * sizeof *sums);
        for (int64_t body = 0; body < particles->own.count; body++) {
            if (type >= 0 && particles->type[body] != type)
                continue;
            const int shell =
                dc_shell_of(shells, dc_distance_from(particles, body, shells->centre.x));
            if (shell == shells->count)
                continue;
            double v[3];
            spherical_velocity(particles, body, shells->centre, v);
            for (int axis = 0; axis < 3; axis++)
                dc_sum_add(&sums[shell][axis],
                           particles->mass[body] *
                               (pass ? pow(v[axis] - measured[shell].mean[axis], 2) : v[axis]));
            dc_sum_add(&sums[shell][MASS], particles->mass[body]);
            dc_sum_add(&sums[shell][BODIES], 1);
        }
        dc_team_sum_exactly(team, *sums, (int64_t)count * SUMS);
        for (size_t shell = 0; shell < count; shell++) {
            dc_shell *own = &measured[shell];
            own->bodies = (int64_t)dc_sum_value(&sums[shell][BODIES]);
            own->mass = dc_sum_value(&sums[shell][MASS]);
            for (int axis = 0; axis < 3; axis++) {
                const double mean =
                    own->mass > 0 ? dc_sum_over(&sums[shell][axis], own->mass) : NAN;
                *(pass ? &own->dispersion[axis] : &own->mean[axis]) = pass ? sqrt(mean) : mean;
            }
        }
    }
    return DC_OK;
}

double dc_farthest_from(dc_team *team, const dc_particles *particles, const double centre[3]) {
    double farthest = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        farthest = fmax(farthest, dc_distance_from(particles, body, centre));
    return dc_team_allreduce_real(team, DC_MAX, farthest);
}
