/* Each rank links the bodies of a slab, with ghosts from within a linking length of it. Then the
 * copies of each body trade their groups' labels, until all have the lowest. */
#include "cosmology/friends.h"

#include "cosmology/linking.h"
#include "kernels/mesh/periodic.h"
#include "mesh/route.h"

/* Slabs are made of thin slices along x, so that they hold about as many bodies each. */
enum { SLICES = 1 << 16 };

/* Linking bodies with one copy, and with more; and those of the other types. */
typedef enum { INNER, SHARED, ATTACHED, KINDS } kind;

typedef struct {
    const dc_particles *particles;
    dc_linking linking;
    int *owner;    /* of each slice */
    int64_t *next; /* for each slice, the first of the next slab */
    kind planned;
    dc_route route[KINDS];
    int64_t first[KINDS + 1]; /* of each kind among the points that have arrived */
    dc_kd_point *points;      /* the tags are their places on arrival */
    int64_t *index;           /* by tag: the body's place in the input */
    int64_t *root;            /* by tag: the tag that stands for its group on this rank */
    int64_t *lowest;          /* by root: the group's label */
} slabs;

static bool links(const dc_particles *particles, dc_linking linking, int64_t body) {
    return linking.types >> particles->type[body] & 1;
}

static int64_t slice_of(const slabs *slabs, int64_t body) {
    const double x = slabs->particles->position[3 * body];
    return dc_min(SLICES - 1, (int64_t)(x / slabs->linking.side * SLICES));
}

static dc_status cut_slabs(dc_team *team, slabs *slabs, dc_arena *arena) {
    slabs->owner = dc_arena_alloc(arena, SLICES, sizeof *slabs->owner, &team->error);
    slabs->next = dc_arena_alloc(arena, SLICES, sizeof *slabs->next, &team->error);
    int64_t *counts = dc_arena_alloc(arena, SLICES, sizeof *counts, &team->error), before = 0;
    DC_TRY(dc_team_agree(team));
    for (int64_t body = 0; body < slabs->particles->own.count; body++)
        counts[slice_of(slabs, body)]++;
    dc_team_allreduce_integers(team, DC_SUM, counts, SLICES);
    for (int64_t slice = 0; slice < SLICES; before += counts[slice++])
        slabs->owner[slice] = (int)(before * team->size / (slabs->particles->header.total + 1));
    for (int64_t slice = SLICES - 1, next = SLICES; slice >= 0; slice--) {
        slabs->next[slice] = next;
        next = slice && slabs->owner[slice - 1] != slabs->owner[slice] ? slice : next;
    }
    return DC_OK;
}

static int slabs_of(const void *context, int64_t body, int *ranks) {
    const slabs *slabs = context;
    const bool linked = links(slabs->particles, slabs->linking, body);
    const double share = fmin(0.5, slabs->linking.length / slabs->linking.side);
    const int64_t reach = linked ? (int64_t)(share * SLICES) + 2 : 0;
    int64_t slice = (slice_of(slabs, body) - reach + SLICES) % SLICES;
    int count = 0;
    for (int64_t left = 2 * reach; left >= 0; slice = slabs->next[slice] % SLICES) {
        if (count && slabs->owner[slice] == ranks[0])
            break;
        ranks[count++] = slabs->owner[slice];
        left -= slabs->next[slice] - slice;
    }
    return slabs->planned == (!linked ? ATTACHED : count > 1 ? SHARED : INNER) ? count : 0;
}

static dc_status send_points(dc_team *team, const slabs *slabs, kind kind) {
    DC_SCOPED_ARENA(arena);
    const dc_route *route = &slabs->route[kind];
    dc_kd_point *sent = dc_arena_alloc(&arena, route->sent, sizeof *sent, &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t i = 0; i < route->sent; i++) {
        const double *x = slabs->particles->position + 3 * route->source[i];
        sent[i] = (dc_kd_point){{x[0], x[1], x[2]}, slabs->particles->own.first + route->source[i]};
    }
    dc_route_send(route, sizeof *sent, sent, slabs->points + slabs->first[kind]);
    return DC_OK;
}

static dc_status distribute(dc_team *team, slabs *slabs, dc_arena *arena) {
    for (kind kind = 0; kind < KINDS; kind++) {
        slabs->planned = kind;
        DC_TRY(dc_route_plan(team, &slabs->route[kind], slabs->particles->own.count, slabs_of,
                             slabs, arena));
        slabs->first[kind + 1] = slabs->first[kind] + slabs->route[kind].received;
    }
    const int64_t count = slabs->first[KINDS];
    slabs->points = dc_arena_alloc(arena, count, sizeof *slabs->points, &team->error);
    slabs->index = dc_arena_alloc(arena, count, sizeof *slabs->index, &team->error);
    slabs->root = dc_arena_alloc(arena, count, sizeof *slabs->root, &team->error);
    slabs->lowest = dc_arena_alloc(arena, count, sizeof *slabs->lowest, &team->error);
    for (kind kind = 0; kind < KINDS; kind++)
        DC_TRY(send_points(team, slabs, kind));
    for (int64_t i = 0; i < count; i++) {
        slabs->index[i] = slabs->lowest[i] = slabs->points[i].tag;
        slabs->points[i].tag = i;
    }
    return DC_OK;
}

static dc_status link_slab(const slabs *slabs, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    const int64_t linked = slabs->first[ATTACHED];
    const dc_kd_point *points = slabs->points;
    int64_t *root = dc_arena_alloc(&arena, linked, sizeof *root, error);
    dc_kd_tree tree;
    DC_TRY(error->status);
    DC_TRY(dc_kd_build(&tree, slabs->points, linked, slabs->linking.side, &arena, error));
    DC_TRY(dc_link_friends(&tree, slabs->linking.length, root, error));
    for (int64_t i = 0; i < linked; i++) {
        const int64_t tag = points[i].tag, group = slabs->root[tag] = points[root[i]].tag;
        slabs->lowest[group] = dc_min(slabs->lowest[group], slabs->index[tag]);
    }
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t i = linked; i < slabs->first[KINDS]; i++) {
        const dc_kd_point *nearest =
            dc_kd_nearest(&tree, points[i].x, slabs->linking.length, slabs->index);
        slabs->root[i] = nearest ? slabs->root[nearest->tag] : i;
    }
    return DC_OK;
}

/* Lowers each own body's label to that of its copies. Returns whether any copy has a higher one. */
static bool collect(const slabs *slabs, kind kind, int64_t *here, int64_t *home, int64_t *label) {
    const dc_route *route = &slabs->route[kind];
    bool differ = false;
    for (int64_t i = 0; i < route->received; i++)
        here[i] = slabs->lowest[slabs->root[slabs->first[kind] + i]];
    dc_route_answer(route, sizeof *here, here, home);
    for (int64_t i = 0; i < route->sent; i++)
        label[route->source[i]] = dc_min(label[route->source[i]], home[i]);
    for (int64_t i = 0; i < route->sent; i++) {
        differ |= home[i] != label[route->source[i]];
        home[i] = label[route->source[i]];
    }
    return dc_team_allreduce_integer(route->team, DC_MAX, differ);
}

dc_status dc_find_friends(dc_team *team, const dc_particles *particles, dc_linking linking,
                          int64_t *label) {
    DC_SCOPED_ARENA(arena);
    slabs slabs = {particles, linking};
    const dc_route *shared = &slabs.route[SHARED];
    DC_TRY(cut_slabs(team, &slabs, &arena));
    DC_TRY(distribute(team, &slabs, &arena));
    link_slab(&slabs, &team->error);
    int64_t *here = dc_arena_alloc(&arena, slabs.first[KINDS], sizeof *here, &team->error);
    int64_t *home =
        dc_arena_alloc(&arena, particles->own.count + shared->sent, sizeof *home, &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t body = 0; body < particles->own.count; body++)
        label[body] = INT64_MAX;
    while (collect(&slabs, SHARED, here, home, label)) {
        dc_route_send(shared, sizeof *home, home, here);
        for (int64_t i = 0; i < shared->received; i++) {
            int64_t *lowest = &slabs.lowest[slabs.root[slabs.first[SHARED] + i]];
            *lowest = dc_min(*lowest, here[i]);
        }
    }
    collect(&slabs, INNER, here, home, label);
    collect(&slabs, ATTACHED, here, home, label);
    return DC_OK;
}

/* A linking body has the label of all its friends. Any body shares its label with a friend, unless
 * it has none, and then the label is its own. */
int64_t dc_count_wrong_labels(dc_team *team, const dc_particles *particles, dc_linking linking,
                              const int64_t *label) {
    enum { AGREEING, DIFFERING };
    int64_t wrong = 0;
    for (int i = 0; i < DC_FRIENDS_SAMPLES; i++) {
        const int64_t index = particles->header.total * i / DC_FRIENDS_SAMPLES;
        const int64_t own = index - particles->own.first;
        struct {
            double x[3];
            int64_t label, links;
        } sample = {0};
        if (dc_range_holds(particles->own, index)) {
            memcpy(sample.x, particles->position + 3 * own, sizeof sample.x);
            sample.label = label[own];
            sample.links = links(particles, linking, own);
        }
        dc_team_allgather_in_place(team, &sample, sizeof sample);
        int64_t friends[2] = {0};
#pragma omp parallel for reduction(+ : friends[:2])
        for (int64_t body = 0; body < particles->own.count; body++)
            if (body != own && links(particles, linking, body) &&
                dc_periodic_distance2(sample.x, particles->position + 3 * body, linking.side) <=
                    linking.length * linking.length)
                friends[label[body] == sample.label ? AGREEING : DIFFERING]++;
        dc_team_allreduce_integers(team, DC_SUM, friends, 2);
        wrong += friends[AGREEING] ? sample.links && friends[DIFFERING]
                                   : friends[DIFFERING] || sample.label != index;
    }
    return wrong;
}
