/* A quartile lies between two values of known rank, and each of those in a known interval. A pass
 * over the rows counts that interval's values in bins, and the bin that holds the rank becomes the
 * next interval, until its lowest and highest value are one. The bins are even in dc_key_of, so
 * each pass gains their bits, whatever the values are. */
#include "arrays/quartiles.h"

#include "host/arrays/arrays.h"

enum { TARGETS = 2 * DC_QUARTILES, MOST_BIN_BITS = 12, FEWEST_BIN_BITS = 4, RUN = 2048 };
enum { COUNTS, LOWEST, HIGHEST, BIN_ARRAYS };

#define LARGEST_TILE (256 * DC_MIB)
#define STREAMED_TILE (16 * DC_MIB)
#define LARGEST_GROUP (256 * DC_MIB)

typedef struct {
    uint64_t low, high; /* keys; they are equal once it is found */
    int64_t rank;       /* among the values in the interval */
    int shift;
    int shares; /* the first target that has this interval, and keeps the bins for it */
} target;

typedef struct {
    const dc_quartiles *job;
    dc_range own, columns;
    double *tile;
    bool loaded; /* the tile holds all own rows */
    dc_moments *moments;
    target (*targets)[TARGETS];
    int64_t *bins[BIN_ARRAYS]; /* for each column and target. Keys are signed there, for MPI. */
} group;

static int64_t column_bytes(int bin_bits) {
    return (int64_t)(sizeof(dc_moments) + sizeof(target[TARGETS])) +
           ((int64_t)sizeof(int64_t[BIN_ARRAYS][TARGETS]) << bin_bits);
}

void dc_plan_quartiles(dc_quartiles *job, dc_budget budget) {
    const dc_array *array = job->array;
    const int64_t half = budget.room.host / 2, room = dc_min(half, LARGEST_GROUP);
    const int64_t columns = dc_max(1, array->columns),
                  rows = dc_ceil_div(array->rows, budget.ranks);
    /* Fewer bins cost a pass or two, and each further group of columns costs all passes again. */
    job->bin_bits = MOST_BIN_BITS;
    while (job->bin_bits > FEWEST_BIN_BITS && (INT64_C(1) << job->bin_bits > 2 * array->rows ||
                                               column_bytes(job->bin_bits) > room / columns))
        job->bin_bits--;
    job->group_columns = dc_max(1, dc_min(columns, room / column_bytes(job->bin_bits)));
    const int64_t row_bytes = job->group_columns * (int64_t)sizeof(double);
    const bool fits = rows <= dc_min(half, LARGEST_TILE) / row_bytes;
    job->tile_rows = dc_max(1, fits ? rows : dc_min(half, STREAMED_TILE) / row_bytes);
    job->need.host = job->group_columns * column_bytes(job->bin_bits) + job->tile_rows * row_bytes;
}

static int64_t with_sign(uint64_t key) {
    return (int64_t)(key ^ UINT64_C(1) << 63);
}

static int64_t first_bin(const group *group, int64_t column, int index) {
    return (column * TARGETS + index) << group->job->bin_bits;
}

static void add_moments(const group *group, int64_t column, const double *values, int64_t count) {
    dc_moments moments;
    dc_host_tile_moments(group->job->isa,
                         &(dc_array_job){DC_DOUBLE, 1, count, values, .out = &moments});
    dc_moments_merge(&group->moments[column], &moments);
}

static void add_to_bins(const group *group, int64_t column, const double *values, int64_t count) {
    for (int index = 0; index < TARGETS; index++) {
        const target sought = group->targets[column][index];
        if (sought.low == sought.high || sought.shares != index)
            continue;
        const int64_t first = first_bin(group, column, index);
        for (int64_t i = 0; i < count; i++) {
            const uint64_t key = dc_key_of(values[i]);
            if (key - sought.low > sought.high - sought.low)
                continue;
            const int64_t bin = first + (int64_t)((key - sought.low) >> sought.shift);
            group->bins[COUNTS][bin]++;
            group->bins[LOWEST][bin] = dc_min(group->bins[LOWEST][bin], with_sign(key));
            group->bins[HIGHEST][bin] = dc_max(group->bins[HIGHEST][bin], with_sign(key));
        }
    }
}

typedef void (*column_work)(const group *group, int64_t column, const double *values,
                            int64_t count);

static void work_on_tile(const group *group, int64_t rows, column_work work) {
    const int64_t columns = group->columns.count;
#pragma omp parallel if (rows * columns > 16 * (int64_t)RUN)
    for (int64_t top = 0; top < rows; top += RUN) {
        /* A static schedule keeps each column with one thread. */
#pragma omp for schedule(static) nowait
        for (int64_t column = 0; column < columns; column++) {
            double values[RUN];
            int64_t count = 0;
            for (int64_t row = top; row < dc_min(top + RUN, rows); row++) {
                values[count] = group->tile[row * columns + column];
                count += !dc_is_left_out(values[count], group->job->drops_nan);
            }
            work(group, column, values, count);
        }
    }
}

static dc_status pass(dc_team *team, group *group, column_work work, dc_pipeline_tally *tally) {
    const int64_t height = group->job->tile_rows;
    for (int64_t top = 0; top < group->own.count; top += height, tally->host_tiles++) {
        const dc_rectangle part = {{group->own.first + top, dc_min(height, group->own.count - top)},
                                   group->columns};
        if (dc_team_check_cancelled(team, &team->error) ||
            (!group->loaded &&
             dc_read_doubles((dc_view){group->job->array}, part, group->tile, &team->error)))
            break;
        work_on_tile(group, part.rows.count, work);
    }
    group->loaded = group->own.count <= height;
    return dc_team_agree(team);
}

/* Quartile q lies `*weight` of the way from the value of this rank to the next. */
static int64_t rank_below(int64_t count, int quartile, double *weight) {
    const int64_t quarters = (count - 1) * (quartile + 1);
    *weight = (double)(quarters % 4) / 4;
    return quarters / 4;
}

static bool has_quartiles(const dc_moments *moments) {
    return moments->count && !moments->sum.nans;
}

static void start_targets(const dc_moments *moments, target *targets) {
    for (int index = 0; index < TARGETS; index++) {
        double weight;
        const int64_t rank = rank_below(moments->count, index / 2, &weight);
        targets[index] = has_quartiles(moments)
                             ? (target){~moments->inverted_lowest, moments->highest,
                                        rank + (index % 2 && weight > 0)}
                             : (target){0};
    }
}

/* Returns whether any is still to be found. */
static bool prepare_targets(target *targets, int bin_bits) {
    bool open = false;
    for (int index = 0; index < TARGETS; index++) {
        target *sought = &targets[index];
        const uint64_t span = sought->high - sought->low;
        sought->shift = span ? (int)dc_max(0, 64 - __builtin_clzll(span) - bin_bits) : 0;
        sought->shares = index && sought[-1].low == sought->low && sought[-1].high == sought->high
                             ? sought[-1].shares
                             : index;
        open |= span > 0;
    }
    return open;
}

static dc_status narrow(const group *group, int64_t column, target *sought, dc_error *error) {
    int64_t bin = first_bin(group, column, sought->shares);
    const int64_t end = first_bin(group, column, sought->shares + 1);
    for (; bin < end && sought->rank >= group->bins[COUNTS][bin]; bin++)
        sought->rank -= group->bins[COUNTS][bin];
    if (bin == end)
        return dc_fail(error, "%s changed while it was read", group->job->array->name);
    sought->low = (uint64_t)with_sign((uint64_t)group->bins[LOWEST][bin]);
    sought->high = (uint64_t)with_sign((uint64_t)group->bins[HIGHEST][bin]);
    return DC_OK;
}

static dc_status find_targets(dc_team *team, group *group, dc_pipeline_tally *tally) {
    const int64_t columns = group->columns.count, bins = first_bin(group, columns, 0);
    for (;;) {
        bool open = false;
        for (int64_t column = 0; column < columns; column++)
            open |= prepare_targets(group->targets[column], group->job->bin_bits);
        if (!open)
            return DC_OK;
        for (int64_t bin = 0; bin < bins; bin++) {
            group->bins[COUNTS][bin] = 0;
            group->bins[LOWEST][bin] = INT64_MAX;
            group->bins[HIGHEST][bin] = INT64_MIN;
        }
        DC_TRY(pass(team, group, add_to_bins, tally));
        dc_team_allreduce_integers(team, DC_SUM, group->bins[COUNTS], bins);
        dc_team_allreduce_integers(team, DC_MIN, group->bins[LOWEST], bins);
        dc_team_allreduce_integers(team, DC_MAX, group->bins[HIGHEST], bins);
        for (int64_t i = 0; i < columns * TARGETS; i++) {
            target *sought = &group->targets[i / TARGETS][i % TARGETS];
            if (sought->low != sought->high)
                DC_TRY(narrow(group, i / TARGETS, sought, &team->error));
        }
    }
}

static dc_column_summary summary_of(const dc_moments *moments, const target *targets) {
    dc_column_summary summary = {moments->count};
    for (dc_stat stat = 0; stat < DC_STATS; stat++)
        summary.stats[stat] = dc_moments_stat(moments, stat);
    for (int quartile = 0; quartile < DC_QUARTILES; quartile++, targets += 2) {
        const double low = dc_value_of_key(targets[0].low), high = dc_value_of_key(targets[1].low);
        double weight;
        rank_below(moments->count, quartile, &weight);
        summary.quartiles[quartile] =
            !has_quartiles(moments) ? NAN
            : low == high           ? low
                          : (double)((1 - weight) * (long double)low + weight * (long double)high);
    }
    return summary;
}

dc_status dc_find_quartiles(dc_team *team, const dc_quartiles *job, dc_column_summary *summaries,
                            dc_pipeline_tally *tally) {
    const int64_t width = job->group_columns, all = job->array->columns;
    dc_error *error = &team->error;
    DC_SCOPED_ARENA(arena);
    group group = {job, dc_split(job->array->rows, team->size, team->rank)};
    group.tile = dc_arena_alloc(&arena, job->tile_rows * width, sizeof *group.tile, error);
    group.moments = dc_arena_alloc(&arena, width, sizeof *group.moments, error);
    group.targets = dc_arena_alloc(&arena, width, sizeof *group.targets, error);
    for (int i = 0; i < BIN_ARRAYS; i++)
        group.bins[i] = dc_arena_alloc(&arena, first_bin(&group, width, 0), sizeof(int64_t), error);
    DC_TRY(dc_team_agree(team));
    for (int64_t first = 0; first < all; first += width) {
        group.columns = (dc_range){first, dc_min(width, all - first)};
        group.loaded = false;
        memset(group.moments, 0, (size_t)width * sizeof *group.moments);
        DC_TRY(pass(team, &group, add_moments, tally));
        dc_team_merge_moments(team, group.moments, group.columns.count);
        for (int64_t column = 0; column < group.columns.count; column++)
            start_targets(&group.moments[column], group.targets[column]);
        DC_TRY(find_targets(team, &group, tally));
        for (int64_t column = 0; column < group.columns.count; column++)
            summaries[first + column] = summary_of(&group.moments[column], group.targets[column]);
    }
    return DC_OK;
}
