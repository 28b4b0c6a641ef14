/* k-means||: a few rounds draw many candidates, each row by its squared distance from those so far.
 * Greedy k-means++ then picks the centres among them, weighed by the rows that are nearest. */
#include "io/random.h"
#include "learn/kmeans.h"
#include "mpi/agree.h"

enum { ROUNDS = 5, MOST_ROUNDS = 64 };

/* A round draws about twice the clusters, but no fewer than this. */
enum { LEAST_DRAWN = 32 };

/* Several candidates are tried for each centre, while that takes fewer operations than this. */
#define TRIAL_OPERATIONS 2e10

static int64_t drawn_in_round(int64_t clusters) {
    return dc_max(LEAST_DRAWN, 2 * clusters);
}

/* With room for a round that draws more than its mean. */
int64_t dc_kmeans_candidates(int64_t clusters) {
    return (ROUNDS + 2) * drawn_in_round(clusters);
}

typedef struct {
    dc_kmeans *kmeans;
    uint64_t seed;
    int64_t count, room;
    int64_t *rows, *weights;
    double *values;
} candidates;

/* Adds the rows that stand in `rows` beyond the count, and brings the labels up to date. */
static dc_status admit(candidates *found, int64_t more) {
    dc_kmeans *kmeans = found->kmeans;
    dc_team *team = kmeans->learner->team;
    const int64_t columns = kmeans->x.columns;
    double *values = found->values + found->count * columns;
    dc_samples_gather(team, &kmeans->x, found->rows + found->count, more, values);
    dc_nearest_meet(&kmeans->nearest,
                    &(dc_samples){values, DC_DOUBLE, 0, columns, {found->count, more}});
    found->count += more;
    dc_nearest_fetch(&kmeans->nearest, kmeans->labels);
    return dc_agree_on_device(team, kmeans->learner->device);
}

static dc_status draw_round(candidates *found, int round, double inertia) {
    const dc_kmeans *kmeans = found->kmeans;
    dc_team *team = kmeans->learner->team;
    const dc_range own = kmeans->x.own;
    const double chance = (double)drawn_in_round(kmeans->clusters) / inertia;
    DC_SCOPED_ARENA(arena);
    bool *drawn = dc_arena_alloc(&arena, own.count, sizeof *drawn, &team->error);
    if (dc_team_agree(team) || !drawn)
        return team->error.status;
    int64_t count = 0;
#pragma omp parallel for reduction(+ : count) if (own.count > 1 << 12)
    for (int64_t row = 0; row < own.count; row++) {
        dc_random random = {found->seed, (uint64_t)(own.first + row), (uint64_t)round};
        count += drawn[row] = dc_random_uniform(&random) < chance * kmeans->labels[row].distance2;
    }
    const int64_t more =
        dc_min(found->room - found->count, dc_team_allreduce_integer(team, DC_SUM, count));
    dc_team_exscan(team, &count, 1);
    for (int64_t row = 0; row < own.count && count < more; row++)
        if (drawn[row])
            found->rows[found->count + count++] = own.first + row;
    dc_team_allgather_in_place(team, found->rows + found->count, more * (int64_t)sizeof(int64_t));
    return admit(found, more);
}

/* Returns how many candidates are the nearest of any row, and so differ from each other. */
static int64_t weigh(candidates *found) {
    const dc_kmeans *kmeans = found->kmeans;
    memset(found->weights, 0, (size_t)found->count * sizeof *found->weights);
    for (int64_t row = 0; row < kmeans->x.own.count; row++)
        found->weights[kmeans->labels[row].row]++;
    dc_team_allreduce_integers(kmeans->learner->team, DC_SUM, found->weights, found->count);
    int64_t distinct = 0;
    for (int64_t i = 0; i < found->count; i++)
        distinct += found->weights[i] > 0;
    return distinct;
}

/* Each candidate's weighted squared distance from the centres, if `chosen` were one. Returns the
 * sum. */
static double try_centre(const candidates *found, int64_t chosen, const double *before,
                         double *after) {
    enum { SUMS = 8 };
    const int64_t columns = found->kmeans->x.columns;
    const double *centre = found->values + chosen * columns;
#pragma omp parallel for if (found->count * columns > 1 << 16)
    for (int64_t i = 0; i < found->count; i++) {
        const double *row = found->values + i * columns;
        double sums[SUMS] = {0}, square = 0;
        int64_t k = 0;
        for (; k + SUMS <= columns; k += SUMS)
            for (int lane = 0; lane < SUMS; lane++)
                sums[lane] +=
                    (row[k + lane] - centre[k + lane]) * (row[k + lane] - centre[k + lane]);
        for (; k < columns; k++)
            square += (row[k] - centre[k]) * (row[k] - centre[k]);
        for (int lane = 0; lane < SUMS; lane++)
            square += sums[lane];
        square *= (double)found->weights[i];
        after[i] = before && before[i] < square ? before[i] : square;
    }
    double sum = 0;
    for (int64_t i = 0; i < found->count; i++)
        sum += after[i];
    return sum;
}

/* With the chances in proportion to `shares`. */
static int64_t pick(const double *shares, int64_t count, double place) {
    int64_t chosen = 0;
    for (int64_t i = 0; i < count && place > 0; i++) {
        chosen = shares[i] > 0 ? i : chosen;
        place -= shares[i];
    }
    return chosen;
}

/* `squares` has room for three values for each candidate. */
static void choose_centres(const candidates *found, double *squares, double *centres) {
    const dc_kmeans *kmeans = found->kmeans;
    const int64_t columns = kmeans->x.columns, count = found->count;
    const double affordable =
        TRIAL_OPERATIONS / (double)count / (double)(kmeans->clusters * columns);
    const int trials = (int)fmax(1, fmin(2 + log((double)kmeans->clusters), affordable));
    dc_random random = {found->seed, UINT64_MAX - 1};
    double *now = squares, *best = now + count, *tried = best + count,
           total = (double)kmeans->x.rows;
    for (int64_t i = 0; i < count; i++)
        now[i] = (double)found->weights[i];
    for (int64_t cluster = 0; cluster < kmeans->clusters; cluster++) {
        double least = INFINITY;
        for (int trial = 0; trial < (cluster ? trials : 1); trial++) {
            const int64_t chosen = pick(now, count, total * dc_random_uniform(&random));
            const double sum = try_centre(found, chosen, cluster ? now : NULL, tried);
            if (sum >= least)
                continue;
            least = sum;
            memcpy(best, tried, (size_t)DC_DOUBLES(count));
            memcpy(centres + cluster * columns, found->values + chosen * columns,
                   (size_t)DC_DOUBLES(columns));
        }
        memcpy(now, best, (size_t)DC_DOUBLES(count));
        total = least;
    }
}

dc_status dc_kmeans_start(dc_kmeans *kmeans, int64_t start, double *centres) {
    dc_team *team = kmeans->learner->team;
    DC_SCOPED_ARENA(arena);
    /* A stream of its own, since the seed may also have made the rows. */
    dc_random random = {kmeans->seed, UINT64_MAX - (uint64_t)start};
    const int64_t room = dc_min(kmeans->x.rows, dc_kmeans_candidates(kmeans->clusters));
    candidates found = {
        kmeans,
        dc_bits_of(dc_random_uniform(&random)),
        0,
        room,
        dc_arena_alloc(&arena, room, sizeof(int64_t), &team->error),
        dc_arena_alloc(&arena, room, sizeof(int64_t), &team->error),
        dc_arena_alloc(&arena, room * kmeans->x.columns, sizeof(double), &team->error)};
    double *squares = dc_arena_alloc(&arena, 3 * room, sizeof *squares, &team->error);
    if (dc_team_agree(team) || !squares || !found.rows || !found.weights || !found.values)
        return team->error.status;
    found.rows[0] = (int64_t)(dc_random_uniform(&random) * (double)kmeans->x.rows);
    DC_TRY(admit(&found, 1));
    for (int round = 0; round < MOST_ROUNDS && found.count < room; round++) {
        const double inertia = dc_kmeans_inertia(kmeans);
        if (inertia == 0 || (round >= ROUNDS && weigh(&found) >= kmeans->clusters))
            break;
        DC_TRY(draw_round(&found, round, inertia));
    }
    weigh(&found);
    choose_centres(&found, squares, centres);
    return DC_OK;
}
