/* Cuts the curve into a domain for each rank, of equal cost. */
#include "particles/tree/parts.h"

#include "base/moments.h"
#include "base/partition.h"
#include "kernels/particles/tree_keys.h"

#include <string.h>

/* The curve is cut anew once the imbalance has grown by this factor. What a cut achieves is limited
 * by its samples, but counts as no worse than the second figure. */
#define WORSENING 1.02
#define WORST_CUT 1.1

/* It is also cut before any domain's bodies grow by this factor, and a few more. That bounds a
 * rank's memory when they move far in one step, and keeps the balance under block steps, where few
 * costs are known. */
#define CROWDING 1.1
enum { FEW_BODIES = 64 };

static double cost_of(const dc_key_sample *samples, int64_t count) {
    double cost = 0;
    for (int64_t i = 0; i < count; i++)
        cost += (double)(samples[i].cost + DC_BODY_COST);
    return cost;
}

static bool key_precedes(const void *a, const void *b) {
    return dc_key_before(((const dc_key_sample *)a)->key, ((const dc_key_sample *)b)->key);
}

/* Finds the first keys of these ranks, as a quicksort that skips the parts without one. `passed` is
 * the cost before the samples, and `share` that of a domain. */
// NOLINTNEXTLINE(misc-no-recursion): the samples halve as in any quicksort
static void cut_curve(dc_tree *tree, dc_key_sample *samples, int64_t count, dc_range ranks,
                      double passed, double share) {
    if (!ranks.count)
        return;
    const dc_range equal = dc_partition(samples, count, sizeof *samples, key_precedes);
    const int64_t before = equal.first, through = dc_range_end(equal);
    const double start = passed + cost_of(samples, before),
                 end = start + cost_of(samples + before, through - before);
    int64_t rank = ranks.first;
    while (before && rank < dc_range_end(ranks) && (double)rank * share < start)
        rank++;
    cut_curve(tree, samples, before, (dc_range){ranks.first, rank - ranks.first}, passed, share);
    while (rank < dc_range_end(ranks) && (through == count || (double)rank * share < end))
        tree->borders[rank++ - 1] = samples[before].key;
    cut_curve(tree, samples + through, count - through,
              (dc_range){rank, dc_range_end(ranks) - rank}, end, share);
}

static dc_status cut_anew(dc_tree *tree, dc_tree_job *job, int64_t count) {
    dc_team *team = tree->system.team;
    dc_device *device = tree->device;
    const int64_t bytes = tree->sample_count * (int64_t)sizeof(dc_key_sample);
    dc_key_sample *samples = dc_buffer_grow(device, &tree->samples_seen, bytes, 0);
    job->samples = dc_buffer_grow(device, &tree->samples, bytes, 0);
    job->stride = tree->stride;
    dc_clear(device, DC_STREAM_COMPUTE, job->samples, bytes);
    DC_TREE_RUN(tree, job, sample, count);
    dc_download(device, DC_STREAM_COMPUTE, samples, job->samples, bytes);
    DC_TRY(dc_agree_on_device(team, device));
    dc_team_allgather_in_place(team, samples, bytes);
    cut_curve(tree, samples, tree->sample_count, (dc_range){1, team->size - 1}, 0,
              cost_of(samples, tree->sample_count) / team->size);
    return DC_OK;
}

/* What a rank tells the others after a drift. */
typedef struct {
    int64_t failed, bodies;
    double bounds[2][3]; /* the lowest with its sign turned, and the highest */
    int32_t leaving[];   /* for each rank */
} census;

static int64_t census_bytes(int ranks) {
    return (int64_t)sizeof(census) + dc_ceil_div(ranks, 2) * (int64_t)sizeof(int32_t[2]);
}

static const census *census_of(const dc_tree *tree, int rank) {
    return (const census *)((const char *)tree->reports + rank * census_bytes(tree->job.ranks));
}

/* What a rank will have, by the latest census. */
static int64_t bodies_after_moving(const dc_tree *tree, int rank) {
    const census *own = census_of(tree, rank);
    int64_t bodies = own->bodies;
    for (int other = 0; other < tree->job.ranks; other++)
        bodies += census_of(tree, other)->leaving[rank] - own->leaving[other];
    return bodies;
}

static bool is_crowded(const dc_tree *tree) {
    for (int rank = 0; rank < tree->job.ranks; rank++)
        if ((double)bodies_after_moving(tree, rank) >
            CROWDING * (double)tree->domains.bodies[rank] + FEW_BODIES)
            return true;
    return false;
}

/* Finds each body's rank by these borders. */
static void route(dc_tree *tree, dc_tree_job *job, int64_t count) {
    dc_device *device = tree->device;
    const int64_t counters = job->ranks * (int64_t)sizeof *tree->posted;
    dc_upload(device, DC_STREAM_COMPUTE, (dc_key *)job->borders, tree->borders,
              (job->ranks - 1) * (int64_t)sizeof(dc_key));
    dc_tree_reserve(tree, job, count);
    dc_clear(device, DC_STREAM_COMPUTE, job->posted, counters);
    DC_TREE_RUN(tree, job, route, count);
    dc_download(device, DC_STREAM_COMPUTE, tree->posted, job->posted, counters);
}

static dc_status take_census(dc_tree *tree, int64_t count, bool routed, double bounds[2][3]) {
    dc_team *team = tree->system.team;
    const int64_t bytes = census_bytes(team->size);
    census *own = memset(tree->report, 0, (size_t)bytes);
    own->bodies = count;
    dc_tally_read(tree);
    for (int axis = 0; axis < 3; axis++) {
        const double ends[] = {-dc_value_of_key(~tree->seen->inverted_lowest[axis]),
                               dc_value_of_key(tree->seen->highest[axis])};
        for (int end = 0; end < 2; end++) {
            own->bounds[end][axis] = !count ? -INFINITY : isnan(ends[end]) ? INFINITY : ends[end];
            bounds[end][axis] = -INFINITY;
        }
    }
    if (routed)
        memcpy(own->leaving, tree->posted, (size_t)team->size * sizeof *own->leaving);
    DC_TRY(dc_gather_and_agree(team, tree->device, own, tree->reports, bytes));
    for (int rank = 0; rank < team->size; rank++) {
        const census *other = census_of(tree, rank);
        for (int i = 0; i < 6; i++)
            bounds[i / 3][i % 3] = fmax(bounds[i / 3][i % 3], other->bounds[i / 3][i % 3]);
        tree->sent[rank] = own->leaving[rank];
        tree->received[rank] = other->leaving[team->rank];
    }
    return DC_OK;
}

/* The cube changes seldom, since each change sends many bodies to other ranks. */
static dc_status choose_space(dc_tree *tree, dc_tree_job *job, double bounds[2][3], int64_t step) {
    dc_team *team = tree->system.team;
    double side = 0;
    for (int axis = 0; axis < 3; axis++)
        side = fmax(side, bounds[0][axis] + bounds[1][axis]);
    if (!(side * job->inverse_length < (job->precision == DC_SINGLE ? 0x1p48 : 0x1p60))) {
        dc_error_set(&team->error, step ? DC_FAILED : DC_REFUSED,
                     "%sthe bodies lie too far apart for the tree; use %s%s", step ? "by now " : "",
                     step ? "a smaller --dt" : "--method direct",
                     job->precision == DC_SINGLE ? ", or --precision double" : "");
        return team->error.status;
    }
    side = side > 0 ? exp2(ceil(log2(side * 1.125))) : tree->frame.length;
    /* Bodies tend to crowd round coordinates such as 0, which must then not be the corner of nodes.
     */
    static const double odd[] = {0.0236067977, 0.0414213562, 0.0320508076};
    for (int axis = 0; axis < 3; axis++)
        job->space.origin[axis] = (floor(-bounds[0][axis] / side * 16) / 16 - odd[axis]) * side;
    if (job->split.side > 0) { /* the domains are then compact */
        side = job->split.side / job->inverse_length;
        job->space.origin[0] = job->space.origin[1] = job->space.origin[2] = 0;
    }
    job->space.scale = 1 / side;
    job->space.class_digit =
        tree->class_length > 0
            ? (int)fmin(2 * DC_KEY_DIGITS, fmax(0, log2(side / tree->class_length)))
            : -1;
    return DC_OK;
}

static bool same_space(const dc_key_space *a, const dc_key_space *b) {
    return a->origin[0] == b->origin[0] && a->origin[1] == b->origin[1] &&
           a->origin[2] == b->origin[2] && a->scale == b->scale && a->class_digit == b->class_digit;
}

/* The old domains mostly hold, so the bodies are routed by them while their bounds are found. A
 * look-ahead leaves no trace in them. */
dc_status dc_tree_choose_domains(dc_tree *tree, dc_tree_job *job, int64_t count,
                                 const dc_evaluation *evaluation) {
    dc_domains *domains = &tree->domains;
    const size_t border_bytes = (size_t)(job->ranks - 1) * sizeof(dc_key);
    const bool stepping = evaluation->kind == DC_EVALUATE_STEP;
    const bool may_hold = domains->known && !(domains->due && stepping);
    double bounds[2][3];
    dc_tally_clear(tree);
    DC_TREE_RUN(tree, job, extent, count);
    if (may_hold && !tree->device->error.status) {
        domains->space.most_softening2 = job->space.most_softening2;
        job->space = domains->space;
        memcpy(tree->borders, domains->borders, border_bytes);
        route(tree, job, count);
    }
    DC_TRY(take_census(tree, count, may_hold, bounds));
    DC_TRY(choose_space(tree, job, bounds, evaluation->step));
    if (!job->shared || (may_hold && same_space(&job->space, &domains->space) && !is_crowded(tree)))
        return DC_OK;
    DC_TRY(cut_anew(tree, job, count));
    route(tree, job, count);
    DC_TRY(take_census(tree, count, true, bounds));
    if (evaluation->kind == DC_EVALUATE_ASIDE)
        return DC_OK;
    /* The first cut knows no costs, so it sets no standard. */
    *domains = (dc_domains){true,
                            false,
                            job->space,
                            stepping ? WORST_CUT : 1,
                            domains->borders,
                            domains->bodies,
                            domains->cuts + 1};
    memcpy(domains->borders, tree->borders, border_bytes);
    for (int rank = 0; rank < job->ranks; rank++)
        domains->bodies[rank] = bodies_after_moving(tree, rank);
    return DC_OK;
}

/* A resumed run weighs its last step again, and must come to the same verdict. */
void dc_domains_weigh(dc_domains *domains, double imbalance) {
    domains->best = fmin(domains->best, imbalance);
    domains->due = imbalance > WORSENING * domains->best;
}

/* The reals are these, then each border in four pieces of 32 bits, and then each rank's bodies.
 * Zeros mean no domains. */
enum { ORIGIN, SCALE = 3, CLASS_DIGIT, BEST, DUE, BORDERS };

static int64_t end_of_borders(int ranks) {
    return BORDERS + 4 * (int64_t)(ranks - 1);
}

int64_t dc_domains_reals(int ranks) {
    return end_of_borders(ranks) + ranks;
}

void dc_domains_store(const dc_domains *domains, int ranks, double *reals) {
    memcpy(reals + ORIGIN, domains->space.origin, sizeof domains->space.origin);
    reals[SCALE] = domains->space.scale;
    reals[CLASS_DIGIT] = domains->space.class_digit;
    reals[BEST] = domains->best;
    reals[DUE] = domains->due;
    for (int rank = 0; rank < ranks; rank++)
        reals[end_of_borders(ranks) + rank] = (double)domains->bodies[rank];
    for (int64_t word = 0; word < 2 * (int64_t)(ranks - 1); word++) {
        const dc_key border = domains->borders[word / 2];
        const uint64_t bits = word % 2 ? border.low : border.high;
        reals[BORDERS + 2 * word] = (double)(bits >> 32);
        reals[BORDERS + 2 * word + 1] = (double)(bits & UINT32_MAX);
    }
}

void dc_domains_load(dc_domains *domains, int ranks, const double *reals) {
    *domains =
        (dc_domains){.known = reals[SCALE] > 0,
                     .due = reals[DUE] != 0,
                     .space = {.scale = reals[SCALE], .class_digit = (int)reals[CLASS_DIGIT]},
                     .best = reals[BEST],
                     .borders = domains->borders,
                     .bodies = domains->bodies};
    for (int rank = 0; rank < ranks; rank++)
        domains->bodies[rank] = (int64_t)reals[end_of_borders(ranks) + rank];
    memcpy(domains->space.origin, reals + ORIGIN, sizeof domains->space.origin);
    for (int64_t word = 0; word < 2 * (int64_t)(ranks - 1); word++) {
        dc_key *border = &domains->borders[word / 2];
        *(word % 2 ? &border->low : &border->high) =
            (uint64_t)reals[BORDERS + 2 * word] << 32 | (uint64_t)reals[BORDERS + 2 * word + 1];
    }
}
