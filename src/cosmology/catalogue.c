/* A rank's bodies of one label are a piece. Each label has an owner, which adds its pieces up:
 * first their sizes and extents, and then, for groups that are large enough, their moments. */
#include "cosmology/catalogue.h"

#include "kernels/mesh/periodic.h"
#include "mesh/route.h"

#include <stdlib.h>

/* Moments are summed in integers, in which the largest term has 88 bits. */
__extension__ typedef __int128 wide;
enum { TERM_BITS = 88, SLICES = 64 };
enum { MASS, POSITION, VELOCITY = 4, MOMENTS = 7 };

typedef struct {
    int64_t label, item;
} labelled;

typedef struct {
    int64_t label, members;
    uint64_t occupied[3]; /* a bit for each slice of the box, along each axis */
} extent;

typedef struct {
    extent extent;
    wide moment[MOMENTS];
} piece;

typedef struct {
    dc_team *team;
    const dc_particles *particles;
    dc_catalogue_request request;
    int mass_exponent, speed_exponent; /* 2 to these powers exceeds every mass and every speed */
    labelled *bodies;                  /* by label */
    int64_t count;
    extent *extents; /* of this rank's pieces, and later of their whole groups; by label */
} census;

static int by_label(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static int by_mass(const void *a, const void *b) {
    const dc_group *first = a, *second = b;
    return first->mass != second->mass ? (first->mass < second->mass) * 2 - 1
                                       : by_label(&first->label, &second->label);
}

/* Items that begin with a label, in the order of their labels. NULL after an error. */
static labelled *sorted(dc_team *team, const void *items, int64_t count, int64_t bytes,
                        dc_arena *arena) {
    labelled *order = dc_arena_alloc(arena, count, sizeof *order, &team->error);
    if (dc_team_agree(team))
        return NULL;
    for (int64_t i = 0; i < count; i++)
        order[i] = (labelled){*(const int64_t *)((const char *)items + i * bytes), i};
    qsort(order, (size_t)count, sizeof *order, by_label);
    return order;
}

static int64_t end_of_run(const labelled *order, int64_t first, int64_t count) {
    int64_t end = first + 1;
    while (end < count && order[end].label == order[first].label)
        end++;
    return end;
}

/* By a hash, since labels may follow a lattice. */
static int owner_of(const void *context, int64_t item, int *ranks) {
    const census *census = context;
    const uint64_t scrambled = (uint64_t)census->extents[item].label * UINT64_C(0x9e3779b97f4a7c15);
    *ranks = (int)((scrambled >> 32) % (uint64_t)census->team->size);
    return 1;
}

static dc_status measure_pieces(census *census, dc_arena *arena) {
    const int64_t bodies = census->particles->own.count;
    census->extents = dc_arena_alloc(arena, bodies, sizeof(extent), &census->team->error);
    DC_TRY(dc_team_agree(census->team));
    for (int64_t i = 0; i < bodies; i++) {
        const labelled body = census->bodies[i];
        census->count += !i || body.label != census->bodies[i - 1].label;
        extent *extent = &census->extents[census->count - 1];
        extent->label = body.label;
        extent->members++;
        for (int axis = 0; axis < 3; axis++) {
            const double x = census->particles->position[3 * body.item + axis];
            extent->occupied[axis] |=
                UINT64_C(1) << dc_min(SLICES - 1, (int64_t)(x / census->request.side * SLICES));
        }
    }
    return DC_OK;
}

/* Keeps the pieces of groups that are large enough, each with the extent of its whole group. */
static dc_status merge_extents(census *census) {
    DC_SCOPED_ARENA(arena);
    dc_team *team = census->team;
    dc_route route;
    DC_TRY(dc_route_plan(team, &route, census->count, owner_of, census, &arena));
    extent *arrived = dc_route_deliver(&route, sizeof *arrived, census->extents, &arena);
    DC_TRY(team->error.status);
    const labelled *order = sorted(team, arrived, route.received, sizeof *arrived, &arena);
    DC_TRY(team->error.status);
    for (int64_t first = 0, end; first < route.received; first = end) {
        extent whole = {order[first].label};
        end = end_of_run(order, first, route.received);
        for (int64_t i = first; i < end; i++) {
            whole.members += arrived[order[i].item].members;
            for (int axis = 0; axis < 3; axis++)
                whole.occupied[axis] |= arrived[order[i].item].occupied[axis];
        }
        for (int64_t i = first; i < end; i++)
            arrived[order[i].item] = whole;
    }
    dc_route_answer(&route, sizeof *arrived, arrived, census->extents);
    census->count = 0;
    for (int64_t i = 0; i < route.sent; i++)
        if (census->extents[i].members >= census->request.fewest_members)
            census->extents[census->count++] = census->extents[i];
    qsort(census->extents, (size_t)census->count, sizeof(extent), by_label);
    return DC_OK;
}

/* The longest run of empty slices, round the box. The group lies whole between its two ends. */
static dc_range widest_gap(uint64_t occupied) {
    dc_range widest = {0};
    for (int64_t slice = 0, run = 0; slice < SLICES + SLICES; slice++) {
        run = occupied >> slice % SLICES & 1 ? 0 : run + 1;
        if (run > widest.count)
            widest = (dc_range){slice + 1 - run, run};
    }
    return widest;
}

/* Where a group begins along an axis, as a share of the side. */
static double origin_of(const extent *extent, int axis) {
    return (double)(dc_range_end(widest_gap(extent->occupied[axis])) % SLICES) / SLICES;
}

static int exponent_above(dc_team *team, const double *values, int64_t count) {
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(values[i]));
    int exponent;
    frexp(dc_team_allreduce_real(team, DC_MAX, largest), &exponent);
    return exponent;
}

static void sum_piece(const census *census, const labelled *bodies, int64_t count, piece *piece) {
    const dc_particles *particles = census->particles;
    for (int axis = 0; axis < 3; axis++) {
        const double origin = origin_of(&piece->extent, axis);
        for (int64_t i = 0; i < count; i++) {
            const int64_t body = bodies[i].item;
            const double mass = ldexp(particles->mass[body], TERM_BITS - census->mass_exponent);
            const double x = particles->position[3 * body + axis] / census->request.side - origin;
            const double v = ldexp(particles->velocity[3 * body + axis], -census->speed_exponent);
            piece->moment[MASS] += axis ? 0 : (wide)mass;
            piece->moment[POSITION + axis] += (wide)(mass * (x < 0 ? x + 1 : x));
            piece->moment[VELOCITY + axis] += (wide)(mass * v);
        }
    }
}

static void add_group(const census *census, const piece *whole, dc_catalogue *catalogue) {
    const double side = census->request.side, mass = (double)whole->moment[MASS];
    dc_group *group = &catalogue->groups[catalogue->count++];
    *group = (dc_group){1, whole->extent.label, whole->extent.members,
                        ldexp(mass, census->mass_exponent - TERM_BITS)};
    bool spans = false;
    for (int axis = 0; axis < 3; axis++) {
        const double x =
            origin_of(&whole->extent, axis) + (double)whole->moment[POSITION + axis] / mass;
        const int64_t gap = widest_gap(whole->extent.occupied[axis]).count;
        group->centre[axis] = mass > 0 ? dc_periodic_wrap(x * side, side) : NAN;
        group->velocity[axis] =
            ldexp((double)whole->moment[VELOCITY + axis] / mass, census->speed_exponent);
        spans |= (double)gap / SLICES * side < census->request.linking_length;
    }
    catalogue->spanning += spans;
    catalogue->members += group->members;
    catalogue->largest = dc_max(catalogue->largest, group->members);
}

/* Each rank in turn shows its sorted groups, and all count those that precede each of their own. */
static dc_status number_groups(dc_team *team, dc_catalogue *catalogue) {
    DC_SCOPED_ARENA(arena);
    const int64_t most = dc_team_allreduce_integer(team, DC_MAX, catalogue->count);
    dc_group *shown = dc_arena_alloc(&arena, most, sizeof *shown, &team->error);
    DC_TRY(dc_team_agree(team));
    qsort(catalogue->groups, (size_t)catalogue->count, sizeof *shown, by_mass);
    for (int rank = 0; rank < team->size; rank++) {
        int64_t count = catalogue->count, before = 0;
        if (rank == team->rank)
            memcpy(shown, catalogue->groups, (size_t)count * sizeof *shown);
        dc_team_broadcast(team, rank, &count, sizeof count);
        dc_team_broadcast(team, rank, shown, count * (int64_t)sizeof *shown);
        catalogue->total += count;
        for (int64_t i = 0; i < catalogue->count; i++) {
            while (before < count && by_mass(&shown[before], &catalogue->groups[i]) < 0)
                before++;
            catalogue->groups[i].number += before;
        }
    }
    catalogue->members = dc_team_allreduce_integer(team, DC_SUM, catalogue->members);
    catalogue->spanning = dc_team_allreduce_integer(team, DC_SUM, catalogue->spanning);
    catalogue->largest = dc_team_allreduce_integer(team, DC_MAX, catalogue->largest);
    return DC_OK;
}

/* Adds up the pieces that have arrived, and answers each with its group's label and number. */
static dc_status gather_groups(const census *census, const dc_route *route, const piece *pieces,
                               labelled *numbers, dc_catalogue *catalogue) {
    DC_SCOPED_ARENA(arena);
    dc_team *team = census->team;
    const int64_t count = route->received;
    const piece *arrived = dc_route_deliver(route, sizeof *pieces, pieces, &arena);
    labelled *known = dc_arena_alloc(&arena, count, sizeof *known, &team->error);
    labelled *answers = dc_arena_alloc(&arena, count, sizeof *answers, &team->error);
    catalogue->groups = dc_arena_alloc(&catalogue->arena, count, sizeof(dc_group), &team->error);
    const labelled *order = sorted(team, arrived, count, sizeof *arrived, &arena);
    DC_TRY(team->error.status);
    for (int64_t i = 0; i < count;) {
        piece whole = {arrived[order[i].item].extent};
        for (const int64_t end = end_of_run(order, i, count); i < end; i++)
            for (int moment = 0; moment < MOMENTS; moment++)
                whole.moment[moment] += arrived[order[i].item].moment[moment];
        add_group(census, &whole, catalogue);
    }
    DC_TRY(number_groups(team, catalogue));
    for (int64_t i = 0; i < catalogue->count; i++)
        known[i] = (labelled){catalogue->groups[i].label, catalogue->groups[i].number};
    qsort(known, (size_t)catalogue->count, sizeof *known, by_label);
    for (int64_t i = 0; i < count; i++) {
        known += known->label != order[i].label;
        answers[order[i].item] = *known;
    }
    dc_route_answer(route, sizeof *answers, answers, numbers);
    return DC_OK;
}

dc_status dc_catalogue_make(dc_team *team, const dc_particles *particles,
                            dc_catalogue_request request, int64_t *label, dc_catalogue *catalogue) {
    DC_SCOPED_ARENA(arena);
    const int64_t bodies = particles->own.count;
    census census = {team, particles, request};
    census.mass_exponent = exponent_above(team, particles->mass, bodies);
    census.speed_exponent = exponent_above(team, particles->velocity, 3 * bodies);
    census.bodies = sorted(team, label, bodies, sizeof *label, &arena);
    DC_TRY(team->error.status);
    DC_TRY(measure_pieces(&census, &arena));
    DC_TRY(merge_extents(&census));
    piece *pieces = dc_arena_alloc(&arena, census.count, sizeof *pieces, &team->error);
    labelled *numbers = dc_arena_alloc(&arena, census.count, sizeof *numbers, &team->error);
    dc_range *runs = dc_arena_alloc(&arena, census.count, sizeof *runs, &team->error);
    dc_route route;
    DC_TRY(dc_route_plan(team, &route, census.count, owner_of, &census, &arena));
    for (int64_t i = 0, first = 0; i < census.count; i++) {
        while (census.bodies[first].label != census.extents[i].label)
            first++;
        runs[i] = (dc_range){first, end_of_run(census.bodies, first, bodies) - first};
        pieces[i].extent = census.extents[i];
    }
#pragma omp parallel for schedule(dynamic, 16)
    for (int64_t i = 0; i < census.count; i++)
        sum_piece(&census, census.bodies + runs[i].first, runs[i].count, &pieces[i]);
    DC_TRY(gather_groups(&census, &route, pieces, numbers, catalogue));
    memset(label, 0, (size_t)bodies * sizeof *label);
    for (int64_t i = 0; i < census.count; i++) {
        const dc_range run = runs[route.source[i]];
        for (int64_t at = run.first; at < dc_range_end(run); at++)
            label[census.bodies[at].item] = numbers[i].item;
    }
    return DC_OK;
}
