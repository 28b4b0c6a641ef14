#include "particles/clump.h"

#include "particles/shells.h"

/* The mass is spread over so many shells, across so many decades below the farthest body. A search
 * over the radius goes by strides of shells, which are factors of 1.24. */
enum { SHELLS = 1 << 14, DECADES = 12, STRIDE = 128, MOST_ROUNDS = 200 };

/* The fewest bodies that give a first guess of the core's velocity, and its final value. */
enum { GUESS_BODIES = 64, CORE_BODIES = 1000 };
#define CORE_SHARE 0.1

/* A mean of unit vectors that is longer than these, beyond its noise, shows a second system: among
 * all the bound bodies, and then in a shell that it has taken over. */
#define LOPSIDED_WHOLE 0.1
#define LOPSIDED_SHELL 0.25

/* Masses in the shells count in whole numbers, of which the system has about this many. */
#define WHOLE 0x1p60

typedef struct {
    dc_team *team;
    const dc_particles *particles;
    double G, mass;
    dc_state_vector core;
    int *shell;  /* of each body */
    bool *bound; /* never a test particle */
    int64_t weight[SHELLS];
    double depth[SHELLS], radius[SHELLS]; /* of the potential; of the shell's middle */
} search;

/* By mass. `bodies` is the number of equal ones whose means would be as noisy. */
typedef struct {
    double mass, bodies, velocity[3];
    double
        lopsided; /* the longer mean direction from the core, of position or velocity, less noise */
} means;

static void add_direction(dc_exact_sum sums[3], double mass, const double *to, const double *from) {
    const double length = hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
    for (int axis = 0; length > 0 && axis < 3; axis++)
        dc_sum_add(&sums[axis], mass * ((to[axis] - from[axis]) / length));
}

static means bound_means(const search *search, int first, int last, bool with_directions) {
    enum { MASS, SQUARE, MOMENTUM, SIDE = MOMENTUM + 3, HEADING = SIDE + 3, SUMS = HEADING + 3 };
    const dc_particles *particles = search->particles;
    dc_exact_sum sums[SUMS] = {0};
    for (int64_t body = 0; body < particles->own.count; body++) {
        if (!search->bound[body] || search->shell[body] < first || search->shell[body] > last)
            continue;
        const double mass = particles->mass[body], *v = particles->velocity + 3 * body;
        dc_sum_add(&sums[MASS], mass);
        dc_sum_add(&sums[SQUARE], pow(mass / search->mass, 2));
        for (int axis = 0; axis < 3; axis++)
            dc_sum_add(&sums[MOMENTUM + axis], mass * v[axis]);
        if (!with_directions)
            continue;
        add_direction(sums + SIDE, mass, particles->position + 3 * body, search->core.x);
        add_direction(sums + HEADING, mass, v, search->core.v);
    }
    dc_team_sum_exactly(search->team, sums, SUMS);
    means found = {.mass = dc_sum_value(&sums[MASS])};
    if (found.mass == 0)
        return found;
    found.bodies = pow(found.mass / search->mass, 2) / dc_sum_value(&sums[SQUARE]);
    double side = 0, heading = 0;
    for (int axis = 0; axis < 3; axis++) {
        found.velocity[axis] = dc_sum_over(&sums[MOMENTUM + axis], found.mass);
        side = hypot(side, dc_sum_over(&sums[SIDE + axis], found.mass));
        heading = hypot(heading, dc_sum_over(&sums[HEADING + axis], found.mass));
    }
    found.lopsided = fmax(side, heading) - 2 / sqrt(found.bodies);
    return found;
}

/* From the innermost bound bodies that are so many and so heavy, or else from all. */
static void find_core_velocity(search *search, double bodies, double mass) {
    means inner = {0};
    for (int last = STRIDE - 1; last < SHELLS && (inner.bodies < bodies || inner.mass < mass);
         last += STRIDE)
        inner = bound_means(search, 0, last, false);
    memcpy(search->core.v, inner.velocity, sizeof inner.velocity);
}

static void find_depths(search *search) {
    const dc_particles *particles = search->particles;
    memset(search->weight, 0, sizeof search->weight);
    for (int64_t body = 0; body < particles->own.count; body++)
        if (search->bound[body])
            search->weight[search->shell[body]] +=
                (int64_t)(particles->mass[body] / search->mass * WHOLE);
    dc_team_allreduce_integers(search->team, DC_SUM, search->weight, SHELLS);
    double inside = 0, outside = 0;
    for (int shell = SHELLS - 1; shell >= 0; shell--) {
        search->depth[shell] = outside;
        outside += (double)search->weight[shell] / search->radius[shell];
    }
    for (int shell = 0; shell < SHELLS; shell++) {
        inside += (double)search->weight[shell];
        search->depth[shell] = search->G * search->mass / WHOLE *
                               (search->depth[shell] + inside / search->radius[shell]);
    }
}

/* Returns how many bodies it took out. A body's own mass does not bind it. */
static int64_t take_out_unbound(search *search, const double velocity[3]) {
    const dc_particles *particles = search->particles;
    int64_t counts[2] = {0}; /* of the bodies that go, and of those that stay */
    for (int64_t body = 0; body < particles->own.count; body++) {
        if (!search->bound[body])
            continue;
        const int shell = search->shell[body];
        const double own = search->G * particles->mass[body] / search->radius[shell];
        double kinetic = 0;
        for (int axis = 0; axis < 3; axis++)
            kinetic += pow(particles->velocity[3 * body + axis] - velocity[axis], 2) / 2;
        search->bound[body] = kinetic <= fmax(0, search->depth[shell] - own);
        counts[search->bound[body]]++;
    }
    dc_team_allreduce_integers(search->team, DC_SUM, counts, 2);
    if (counts[1] == 1)
        memset(search->bound, 0, (size_t)particles->own.count * sizeof *search->bound);
    return counts[0];
}

static void bind_all_within(search *search, int last_shell) {
    for (int64_t body = 0; body < search->particles->own.count; body++)
        search->bound[body] =
            search->shell[body] <= last_shell && search->particles->mass[body] > 0;
}

static means unbind_within(search *search, int last_shell) {
    bind_all_within(search, last_shell);
    means bound;
    memcpy(bound.velocity, search->core.v, sizeof bound.velocity);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        find_depths(search);
        if (!take_out_unbound(search, bound.velocity) && round)
            break;
        bound = bound_means(search, 0, last_shell, false);
    }
    return bound_means(search, 0, last_shell, true);
}

/* Goes outwards to the first shell that belongs to another system, and refines the core's velocity
 * on the way. */
static int find_edge(search *search) {
    bind_all_within(search, SHELLS - 1);
    for (int first = 0, last = STRIDE - 1; last < SHELLS - 1; last += STRIDE) {
        const means ring = bound_means(search, first, last, true);
        if (ring.bodies < GUESS_BODIES)
            continue;
        if (ring.lopsided > LOPSIDED_SHELL)
            return last;
        memcpy(search->core.v, bound_means(search, 0, last, false).velocity, sizeof search->core.v);
        first = last + 1;
    }
    return SHELLS - 1;
}

dc_status dc_find_clump(dc_team *team, const dc_particles *particles, double G, double mass,
                        const double centre[3], double farthest, dc_clump *clump) {
    DC_SCOPED_ARENA(arena);
    const int64_t count = particles->own.count;
    search *search = dc_arena_alloc(&arena, 1, sizeof *search, &team->error);
    bool *is_bound = dc_arena_alloc(&arena, count, sizeof *is_bound, &team->error);
    int *shell = dc_arena_alloc(&arena, count, sizeof *shell, &team->error);
    if (dc_team_agree(team) || !search || !is_bound || !shell)
        return team->error.status;
    search->team = team;
    search->particles = particles;
    search->G = G;
    search->mass = mass;
    search->shell = shell;
    search->bound = is_bound;
    memcpy(search->core.x, centre, sizeof search->core.x);
    const dc_shells fine = {search->core, farthest * pow(10, -DECADES), farthest, SHELLS};
    for (int i = 0; i < SHELLS; i++)
        search->radius[i] = sqrt(dc_shell_edge(&fine, i - 1) * dc_shell_edge(&fine, i));
    for (int64_t body = 0; body < count; body++)
        shell[body] = dc_shell_of(&fine, dc_distance_from(particles, body, centre));

    int last = SHELLS - 1;
    bind_all_within(search, last);
    find_core_velocity(search, GUESS_BODIES, 0);
    means bound = unbind_within(search, last);
    if (bound.mass == 0 || bound.lopsided > LOPSIDED_WHOLE) {
        last = find_edge(search);
        bound = unbind_within(search, last);
    }
    if (bound.mass > 0)
        find_core_velocity(search, CORE_BODIES, CORE_SHARE * bound.mass);
    *clump = (dc_clump){bound.mass, dc_shell_edge(&fine, last), last < SHELLS - 1};
    memcpy(clump->velocity, search->core.v, sizeof clump->velocity);
    return DC_OK;
}
