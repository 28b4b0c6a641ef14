#include "io/stripes.h"

#include <string.h>

#define SHORTEST_STRIPE DC_MIB

/* A rank that takes part in the exchange. */
typedef struct {
    int rank;
    dc_brick brick;
    dc_range wanted; /* the stripe that it collects */
} partner;

typedef struct {
    dc_team *team;
    const int64_t *extent;
    dc_brick own;
    int64_t cell_bytes, shortest; /* `shortest` counts cells */
    char *values;
    dc_arena *arena;

    partner *partners;
    int count, place;        /* of the partners, and this rank's among them */
    char *received, *stripe; /* each has room for one stripe */
} aggregation;

/* How many of the brick's cells come before the cell `index` of the whole array. */
static int64_t cells_before(dc_brick brick, const int64_t extent[DC_AXES], int64_t index) {
    const int64_t cell[] = {index / extent[2] / extent[1], index / extent[2] % extent[1],
                            index % extent[2]};
    int64_t before = 0;
    bool inside = true;
    for (int axis = 0; axis < DC_AXES; axis++) {
        const dc_range range = brick.axis[axis];
        before *= range.count;
        if (inside)
            before += dc_range_overlap(range, (dc_range){0, cell[axis]}).count;
        inside = inside && dc_range_holds(range, cell[axis]);
    }
    return before;
}

/* Both orders are NumPy's, so a brick's cells in a stretch of the array follow each other. */
static dc_range cells_within(dc_brick brick, const int64_t extent[DC_AXES], dc_range stretch) {
    const int64_t first = cells_before(brick, extent, stretch.first);
    return (dc_range){first, cells_before(brick, extent, dc_range_end(stretch)) - first};
}

/* Gives each partner the cells that it wants, and puts this rank's into `stripe`. */
static void exchange(const aggregation *aggregation) {
    const int64_t bytes = aggregation->cell_bytes;
    const dc_range wanted = aggregation->partners[aggregation->place].wanted;
    for (int shift = 0; shift < aggregation->count; shift++) {
        const partner *to =
            &aggregation->partners[(aggregation->place + shift) % aggregation->count];
        const partner *from =
            &aggregation
                 ->partners[(aggregation->place + aggregation->count - shift) % aggregation->count];
        const dc_range out = cells_within(aggregation->own, aggregation->extent, to->wanted);
        const dc_range in = cells_within(from->brick, aggregation->extent, wanted);
        dc_team_sendrecv(aggregation->team, to->rank,
                         out.count ? aggregation->values + out.first * bytes : NULL,
                         out.count * bytes, from->rank, aggregation->received, in.count * bytes);
        const int64_t run = dc_brick_run(from->brick, aggregation->extent);
        for (int64_t cell = in.first, count; cell < dc_range_end(in); cell += count) {
            const int64_t index = dc_brick_index(from->brick, aggregation->extent, cell);
            count = dc_min(run - cell % run, dc_range_end(in) - cell);
            memcpy(aggregation->stripe + (index - wanted.first) * bytes,
                   aggregation->received + (cell - in.first) * bytes, (size_t)(count * bytes));
        }
    }
}

/* Allocates the list, and the buffers for stripes of up to `longest` cells. */
static dc_status allocate(aggregation *aggregation, dc_stripes *stripes, int64_t count,
                          int64_t longest) {
    dc_error *error = &aggregation->team->error;
    stripes->stripe = dc_arena_alloc(aggregation->arena, count, sizeof *stripes->stripe, error);
    aggregation->received =
        dc_arena_alloc(aggregation->arena, longest, aggregation->cell_bytes, error);
    aggregation->stripe =
        dc_arena_alloc(aggregation->arena, longest, aggregation->cell_bytes, error);
    return dc_team_agree(aggregation->team);
}

/* For bricks that lie in the file as stripes already. */
static dc_status keep_bricks(aggregation *aggregation, dc_stripes *stripes) {
    const int64_t cells = dc_brick_size(aggregation->own),
                  run = dc_brick_run(aggregation->own, aggregation->extent);
    DC_TRY(allocate(aggregation, stripes, cells ? cells / run : 0, 0));
    for (int64_t cell = 0; cell < cells; cell += run)
        stripes->stripe[stripes->count++] =
            (dc_stripe){{dc_brick_index(aggregation->own, aggregation->extent, cell), run},
                        aggregation->values + cell * aggregation->cell_bytes};
    return DC_OK;
}

/* For small bricks: some of the ranks, evenly spaced, get one stripe each. */
static dc_status merge_bricks(aggregation *aggregation, dc_stripes *stripes) {
    const int64_t cells = dc_brick_size(dc_brick_of(aggregation->extent));
    const int64_t writers = dc_max(1, dc_min(aggregation->count, cells / aggregation->shortest));
    for (int64_t i = 0; i < writers; i++)
        aggregation->partners[i * aggregation->count / writers].wanted =
            dc_split(cells, writers, i);
    const dc_range wanted =
        aggregation->place < 0 ? (dc_range){0} : aggregation->partners[aggregation->place].wanted;
    DC_TRY(allocate(aggregation, stripes, 1, wanted.count));
    if (aggregation->place >= 0)
        exchange(aggregation);
    if (wanted.count)
        stripes->stripe[stripes->count++] = (dc_stripe){wanted, aggregation->stripe};
    return DC_OK;
}

/* A layer is a brick's plane (axis 0), or its row (axis 1). */
static int64_t layer_cells(dc_brick brick, int axis) {
    return brick.axis[2].count * (axis ? 1 : brick.axis[1].count);
}

/* Keeps the partners that have other parts of this rank's layers. Returns the cells of the smallest
 * part. */
static int64_t keep_neighbours(aggregation *aggregation, int axis) {
    const int all = aggregation->count;
    int64_t fewest = INT64_MAX;
    aggregation->count = 0;
    for (const partner *at = aggregation->partners; at < aggregation->partners + all; at++) {
        if (at->brick.axis[0].first != aggregation->own.axis[0].first ||
            at->brick.axis[axis].first != aggregation->own.axis[axis].first)
            continue;
        fewest = dc_min(fewest, layer_cells(at->brick, axis));
        aggregation->place =
            at->rank == aggregation->team->rank ? aggregation->count : aggregation->place;
        aggregation->partners[aggregation->count++] = *at;
    }
    return fewest;
}

/* For large bricks. A few layers of neighbouring bricks together fill a stretch of the file. Each
 * of those ranks takes as many cells of it as it gives, and stores them where the given ones were.
 */
static dc_status exchange_layers(aggregation *aggregation, dc_stripes *stripes, int axis) {
    if (aggregation->place < 0)
        return allocate(aggregation, stripes, 0, 0);
    const dc_range layers = aggregation->own.axis[axis];
    const int64_t *extent = aggregation->extent, planes = axis ? aggregation->own.axis[0].count : 1;
    const int64_t fewest_layers =
        dc_ceil_div(aggregation->shortest, keep_neighbours(aggregation, axis));
    const int64_t rounds = dc_max(1, layers.count / fewest_layers);
    char *slot = aggregation->values;
    DC_TRY(allocate(aggregation, stripes, planes * rounds,
                    dc_ceil_div(layers.count, rounds) * layer_cells(aggregation->own, axis)));
    for (int64_t round = 0; round < planes * rounds; round++) {
        const dc_range taken = dc_split_range(layers, rounds, round % rounds);
        const int64_t plane = axis ? aggregation->own.axis[0].first + round / rounds : taken.first;
        int64_t first = (plane * extent[1] + (axis ? taken.first : 0)) * extent[2];
        for (partner *at = aggregation->partners; at < aggregation->partners + aggregation->count;
             at++) {
            at->wanted = (dc_range){first, taken.count * layer_cells(at->brick, axis)};
            first += at->wanted.count;
        }
        exchange(aggregation);
        const dc_range cells = aggregation->partners[aggregation->place].wanted;
        memcpy(slot, aggregation->stripe, (size_t)(cells.count * aggregation->cell_bytes));
        stripes->stripe[stripes->count++] = (dc_stripe){cells, slot};
        slot += cells.count * aggregation->cell_bytes;
    }
    return DC_OK;
}

dc_status dc_stripes_gather(dc_team *team, dc_stripes *stripes, const int64_t extent[DC_AXES],
                            dc_brick own, int64_t cell_bytes, void *values, dc_arena *arena) {
    aggregation aggregation = {team,   extent, own,        cell_bytes, SHORTEST_STRIPE / cell_bytes,
                               values, arena,  .place = -1};
    *stripes = (dc_stripes){0};
    dc_brick *bricks = dc_arena_alloc(arena, team->size, sizeof *bricks, &team->error);
    aggregation.partners =
        dc_arena_alloc(arena, team->size, sizeof *aggregation.partners, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_allgather(team, &own, bricks, sizeof own);

    bool short_runs = false, small_planes = false;
    for (int rank = 0; rank < team->size; rank++) {
        const dc_brick brick = bricks[rank];
        if (!dc_brick_size(brick))
            continue;
        short_runs |=
            dc_brick_run(brick, extent) < dc_min(aggregation.shortest, dc_brick_size(brick));
        small_planes |= layer_cells(brick, 0) < aggregation.shortest;
        aggregation.place = rank == team->rank ? aggregation.count : aggregation.place;
        aggregation.partners[aggregation.count++] = (partner){rank, brick};
    }
    if (aggregation.count > 1 &&
        dc_brick_size(dc_brick_of(extent)) / aggregation.count < 2 * aggregation.shortest)
        return merge_bricks(&aggregation, stripes);
    return short_runs ? exchange_layers(&aggregation, stripes, small_planes ? 0 : 1)
                      : keep_bricks(&aggregation, stripes);
}
