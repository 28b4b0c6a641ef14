#include "particles/shells.h"

/* Unbinding spreads the mass over so many shells, across so many decades below the farthest body.
 */
enum { FINE_SHELLS = 1 << 14, DECADES = 12, MOST_ROUNDS = 200 };

/* Masses there count in whole numbers, of which the system has about this many. */
#define WHOLE 0x1p60

double dc_distance_from(const dc_particles *particles, int64_t body, const double centre[3]) {
    const double *x = particles->position + 3 * body;
    return hypot(hypot(x[0] - centre[0], x[1] - centre[1]), x[2] - centre[2]);
}

double dc_shell_edge(const dc_shells *shells, int shell) {
    return shell + 1 == shells->count ? shells->outer
                                      : shells->inner * pow(shells->outer / shells->inner,
                                                            (double)shell / (shells->count - 1));
}

/* A shell holds its outer edge. Beyond the last it is `count`. */
static int shell_of(const dc_shells *shells, double radius) {
    if (radius <= shells->inner || radius > shells->outer)
        return radius <= shells->inner ? 0 : shells->count;
    const double place = log(radius / shells->inner) / log(shells->outer / shells->inner);
    return (int)fmin(shells->count - 1, ceil(place * (shells->count - 1)));
}

/* On the z axis, φ counts as 0. */
static void spherical_velocity(const dc_particles *particles, int64_t body, dc_phase_point centre,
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
            const int shell = shell_of(shells, dc_distance_from(particles, body, shells->centre.x));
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

typedef struct {
    int64_t weight[FINE_SHELLS];
    double depth[FINE_SHELLS], radius[FINE_SHELLS]; /* of the potential; of the shell's middle */
} spherical_potential;

static void set_depths(spherical_potential *potential, double G_per_weight) {
    double inside = 0, outside = 0;
    for (int shell = FINE_SHELLS - 1; shell >= 0; shell--) {
        potential->depth[shell] = outside;
        outside += (double)potential->weight[shell] / potential->radius[shell];
    }
    for (int shell = 0; shell < FINE_SHELLS; shell++) {
        inside += (double)potential->weight[shell];
        potential->depth[shell] =
            G_per_weight * (potential->depth[shell] + inside / potential->radius[shell]);
    }
}

/* Returns how many bodies with mass it took out. A body's own mass does not bind it. */
static int64_t take_out_unbound(const dc_particles *particles, const spherical_potential *potential,
                                const int *shell, double G, const double velocity[3], bool *bound) {
    int64_t freed = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        double kinetic = 0;
        for (int axis = 0; axis < 3; axis++)
            kinetic += pow(particles->velocity[3 * body + axis] - velocity[axis], 2) / 2;
        const double own = G * particles->mass[body] / potential->radius[shell[body]];
        const bool escapes = bound[body] && kinetic > fmax(0, potential->depth[shell[body]] - own);
        freed += escapes && particles->mass[body] > 0;
        bound[body] &= !escapes;
    }
    return freed;
}

dc_status dc_find_bound_mass(dc_team *team, const dc_particles *particles, double G,
                             dc_phase_point *centre, double *bound_mass) {
    DC_SCOPED_ARENA(arena);
    const int64_t count = particles->own.count;
    spherical_potential *potential = dc_arena_alloc(&arena, 1, sizeof *potential, &team->error);
    bool *bound = dc_arena_alloc(&arena, count, sizeof *bound, &team->error);
    int *shell = dc_arena_alloc(&arena, count, sizeof *shell, &team->error);
    if (dc_team_agree(team) || !potential || !bound || !shell)
        return team->error.status;
    const double mass = dc_bulk_motion(team, particles, NULL, (double[3]){0});
    const double farthest = dc_farthest_from(team, particles, centre->x);
    const dc_shells fine = {*centre, farthest * pow(10, -DECADES), farthest, FINE_SHELLS};
    for (int i = 0; i < FINE_SHELLS; i++)
        potential->radius[i] = sqrt(dc_shell_edge(&fine, i - 1) * dc_shell_edge(&fine, i));
    for (int64_t body = 0; body < count; body++) {
        bound[body] = true;
        shell[body] = shell_of(&fine, dc_distance_from(particles, body, centre->x));
    }
    int64_t freed = 1;
    for (int round = 0; freed && round < MOST_ROUNDS; round++) {
        memset(potential->weight, 0, sizeof potential->weight);
        for (int64_t body = 0; body < count; body++)
            potential->weight[shell[body]] +=
                bound[body] ? (int64_t)(particles->mass[body] / mass * WHOLE) : 0;
        dc_team_allreduce_integers(team, DC_SUM, potential->weight, FINE_SHELLS);
        set_depths(potential, G * mass / WHOLE);
        freed = dc_team_allreduce_integer(
            team, DC_SUM, take_out_unbound(particles, potential, shell, G, centre->v, bound));
        double velocity[3];
        if ((*bound_mass = dc_bulk_motion(team, particles, bound, velocity)) > 0)
            memcpy(centre->v, velocity, sizeof velocity);
    }
    return DC_OK;
}

double dc_farthest_from(dc_team *team, const dc_particles *particles, const double centre[3]) {
    double farthest = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        farthest = fmax(farthest, dc_distance_from(particles, body, centre));
    return dc_team_allreduce_real(team, DC_MAX, farthest);
}
