#include "learn/kmeans.h"

#include "host/arrays/arrays.h"
#include "mpi/agree.h"

/* The state: these numbers, the centres, and the best centres of the finished starts. */
enum { START, PASSES, FIRST_INERTIA, BEST_INERTIA, BEST_CONVERGED, NUMBERS };

/* A start has converged once moving the centres gains less than this share of its first inertia. */
#define LEAST_GAIN 1e-7

static int64_t centre_values(const dc_kmeans *kmeans) {
    return kmeans->clusters * kmeans->x.columns;
}

static int64_t sum_words(const dc_kmeans *kmeans) {
    return kmeans->clusters * dc_cluster_words(kmeans->x.columns);
}

int64_t dc_kmeans_state(const dc_kmeans *kmeans) {
    return NUMBERS + 2 * centre_values(kmeans);
}

dc_memory_need dc_kmeans_need(const dc_kmeans *kmeans, const dc_samples *x) {
    const bool gpu = kmeans->learner->budget.gpu;
    const int64_t rows = x->own.count,
                  candidates = dc_min(x->rows, dc_kmeans_candidates(kmeans->clusters));
    dc_memory_need need = dc_nearest_need(x, candidates, 1, gpu);
    need.host += dc_samples_bytes(x, rows) + rows * (int64_t)sizeof(dc_neighbour) +
                 DC_DOUBLES(rows) + dc_iteration_bytes(dc_kmeans_state(kmeans)) +
                 DC_DOUBLES(2 * sum_words(kmeans) + 2 * candidates * (x->columns + 16));
    *(gpu ? &need.device : &need.host) +=
        rows * (int64_t)sizeof(int32_t) + DC_DOUBLES(sum_words(kmeans));
    return need;
}

double dc_kmeans_inertia(const dc_kmeans *kmeans) {
    enum { BATCH = 4096 };
    dc_moments total = {0};
#pragma omp parallel for if (kmeans->x.own.count > INT64_C(4) * BATCH)
    for (int64_t first = 0; first < kmeans->x.own.count; first += BATCH) {
        double squares[BATCH];
        dc_moments own;
        const int64_t count = dc_min(BATCH, kmeans->x.own.count - first);
        for (int64_t i = 0; i < count; i++)
            squares[i] = kmeans->labels[first + i].distance2;
        dc_host_tile_moments(kmeans->learner->device->isa,
                             &(dc_array_job){DC_DOUBLE, 1, count, squares, NULL, &own});
#pragma omp critical(dc_kmeans_inertia)
        dc_moments_merge(&total, &own);
    }
    dc_team_merge_moments(kmeans->learner->team, &total, 1);
    return dc_moments_stat(&total, DC_STAT_SUM);
}

static void meet(dc_kmeans *kmeans, const double *centres, int64_t count) {
    dc_nearest_meet(
        &kmeans->nearest,
        &(dc_samples){(void *)centres, DC_DOUBLE, count, kmeans->x.columns, {0, count}});
}

static dc_status fetch_labels(dc_kmeans *kmeans) {
    dc_nearest_fetch(&kmeans->nearest, kmeans->labels);
    return dc_agree_on_device(kmeans->learner->team, kmeans->learner->device);
}

dc_status dc_kmeans_label(dc_kmeans *kmeans, const double *centres, int64_t count,
                          double *inertia) {
    meet(kmeans, centres, count);
    DC_TRY(fetch_labels(kmeans));
    *inertia = dc_kmeans_inertia(kmeans);
    return DC_OK;
}

/* Puts the centre of a cluster without rows on the row that lies farthest from its own. Returns the
 * square of that distance. */
static double refill(dc_kmeans *kmeans, double *centre) {
    dc_team *team = kmeans->learner->team;
    const dc_range own = kmeans->x.own;
    int64_t far = 0;
    for (int64_t row = 1; row < own.count; row++)
        far = kmeans->labels[row].distance2 > kmeans->labels[far].distance2 ? row : far;
    const double farthest =
        dc_team_allreduce_real(team, DC_MAX, own.count ? kmeans->labels[far].distance2 : 0);
    if (farthest == 0)
        return 0;
    const bool has_it = own.count && kmeans->labels[far].distance2 == farthest;
    const int64_t row =
        dc_team_allreduce_integer(team, DC_MIN, has_it ? own.first + far : INT64_MAX);
    dc_samples_gather(team, &kmeans->x, &row, 1, centre);
    if (dc_range_holds(own, row))
        kmeans->labels[far].distance2 = 0;
    return farthest;
}

/* Returns by how much the move lowers the inertia. */
static double move_to_mean(const dc_kmeans *kmeans, const int64_t *sums, double *centre) {
    const int64_t columns = kmeans->x.columns;
    const double count = (double)sums[2 * columns];
    double moved2 = 0;
    for (int64_t k = 0; k < columns; k++) {
        const double sum = (double)sums[k] + (double)sums[columns + k] / kmeans->job.lower_scale;
        const double mean = kmeans->nearest.origin[k] + sum / count / kmeans->scales[k];
        moved2 += (mean - centre[k]) * (mean - centre[k]);
        centre[k] = mean;
    }
    return count * moved2;
}

/* Gives each row to its nearest centre, and moves the centres to their rows' means. */
static dc_status pass(dc_kmeans *kmeans, double *centres, double *gain) {
    dc_team *team = kmeans->learner->team;
    dc_device *device = kmeans->learner->device;
    const int64_t columns = kmeans->x.columns, words = dc_cluster_words(columns);
    const double began = dc_now();
    DC_SCOPED_ARENA(arena);
    int64_t *sums = dc_arena_alloc(&arena, sum_words(kmeans), sizeof *sums, &team->error);
    meet(kmeans, centres, kmeans->clusters);
    if (kmeans->x.own.count)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, clusters_move, &kmeans->job);
    dc_twin_fetch(device, kmeans->sums, DC_DOUBLES(sum_words(kmeans)));
    if (dc_agree_on_device(team, device) || !sums)
        return team->error.status;
    memcpy(sums, kmeans->sums.host, (size_t)DC_DOUBLES(sum_words(kmeans)));
    dc_team_allreduce_integers(team, DC_SUM, sums, sum_words(kmeans));
    bool fetched = false;
    *gain = 0;
    for (int64_t cluster = 0; cluster < kmeans->clusters; cluster++) {
        const bool empty = !sums[cluster * words + 2 * columns];
        if (empty && !fetched)
            DC_TRY(fetch_labels(kmeans));
        fetched |= empty;
        *gain += empty ? refill(kmeans, centres + cluster * columns)
                       : move_to_mean(kmeans, sums + cluster * words, centres + cluster * columns);
    }
    kmeans->pass_seconds += dc_now() - began;
    kmeans->passes++;
    return DC_OK;
}

static dc_status step(void *context) {
    dc_kmeans *kmeans = context;
    double *state = kmeans->iteration.state, *centres = state + NUMBERS, gain = 0, inertia;
    if (state[PASSES] == 0)
        DC_TRY(dc_kmeans_start(kmeans, (int64_t)state[START], centres));
    DC_TRY(pass(kmeans, centres, &gain));
    if (state[PASSES]++ == 0) {
        DC_TRY(fetch_labels(kmeans));
        state[FIRST_INERTIA] = dc_kmeans_inertia(kmeans);
    }
    const bool converged = gain <= LEAST_GAIN * state[FIRST_INERTIA] || state[FIRST_INERTIA] == 0;
    if (!converged && state[PASSES] < (double)kmeans->iterations)
        return DC_OK;
    DC_TRY(dc_kmeans_label(kmeans, centres, kmeans->clusters, &inertia));
    if (state[START] == 0 || inertia < state[BEST_INERTIA]) {
        state[BEST_INERTIA] = inertia;
        state[BEST_CONVERGED] = converged;
        memcpy(kmeans->centres, centres, (size_t)DC_DOUBLES(centre_values(kmeans)));
    }
    state[START]++;
    state[PASSES] = 0;
    return DC_OK;
}

static double done(const void *context) {
    const dc_kmeans *kmeans = context;
    const double *state = kmeans->iteration.state;
    return (state[START] + fmin(0.99, state[PASSES] / (double)kmeans->iterations)) /
           (double)kmeans->restarts;
}

/* A sum's words each get as many bits of a value as all rows together cannot overflow. */
static dc_status prepare_sums(dc_kmeans *kmeans) {
    dc_device *device = kmeans->learner->device;
    const int64_t columns = kmeans->x.columns;
    const int bits = 61 - ilogb((double)kmeans->x.rows);
    for (int64_t k = 0; k < columns; k++)
        kmeans->scales[k] = ldexp(1, bits - 1 - ilogb(fmax(kmeans->nearest.reach[k], 0x1p-900)));
    kmeans->sums = dc_twin_create(device, DC_DOUBLES(sum_words(kmeans)));
    dc_clear(device, DC_STREAM_COMPUTE, kmeans->sums.device, DC_DOUBLES(sum_words(kmeans)));
    const dc_nearest_job *nearest = &kmeans->nearest.job;
    kmeans->job =
        (dc_clusters_job){nearest->x,
                          columns,
                          nearest->origin,
                          dc_lend_to_device(device, kmeans->scales, DC_DOUBLES(columns)),
                          ldexp(1, bits),
                          nearest->lists,
                          dc_device_zeros(device, kmeans->x.own.count * (int64_t)sizeof(int32_t)),
                          kmeans->sums.device};
    return dc_agree_on_device(kmeans->learner->team, device);
}

dc_status dc_kmeans_fit(dc_kmeans *kmeans) {
    const dc_learner *learner = kmeans->learner;
    dc_team *team = learner->team;
    kmeans->labels =
        dc_arena_alloc(learner->arena, kmeans->x.own.count, sizeof(dc_neighbour), &team->error);
    kmeans->sizes = dc_arena_alloc(learner->arena, kmeans->clusters, sizeof(int64_t), &team->error);
    kmeans->scales = dc_learner_reals(learner, kmeans->x.columns);
    DC_TRY(dc_iteration_create(&kmeans->iteration, learner, dc_kmeans_state(kmeans)));
    kmeans->centres = kmeans->iteration.state + NUMBERS + centre_values(kmeans);
    DC_TRY(dc_nearest_create(&kmeans->nearest, learner, &kmeans->x, &kmeans->x,
                             dc_min(kmeans->x.rows, dc_kmeans_candidates(kmeans->clusters)), 1));
    DC_TRY(prepare_sums(kmeans));
    DC_TRY(dc_iterate(&kmeans->iteration, (dc_method){kmeans, NULL, step, done}));
    kmeans->converged = kmeans->iteration.state[BEST_CONVERGED] != 0;
    DC_TRY(dc_kmeans_label(kmeans, kmeans->centres, kmeans->clusters, &kmeans->inertia));
    for (int64_t row = 0; row < kmeans->x.own.count; row++)
        kmeans->sizes[kmeans->labels[row].row]++;
    dc_team_allreduce_integers(team, DC_SUM, kmeans->sizes, kmeans->clusters);
    return DC_OK;
}

/* A share of the inertia, if that is more than a converged run leaves; else 0. */
static double gain_left(const dc_kmeans *kmeans, dc_array_check *check) {
    dc_team *team = kmeans->learner->team;
    const int64_t columns = kmeans->x.columns;
    DC_SCOPED_ARENA(arena);
    double *offsets = dc_arena_alloc(&arena, centre_values(kmeans), sizeof *offsets, &team->error),
           gain = 0;
    if (dc_team_agree(team) || !offsets)
        return 0;
    long double inertia = 0;
    for (int64_t row = 0; row < kmeans->x.own.count; row++) {
        const int64_t at = kmeans->labels[row].row * columns;
        inertia += dc_plain_distance2(&kmeans->x, row, kmeans->centres + at);
        for (int64_t k = 0; k < columns; k++)
            offsets[at + k] += dc_sample_at(&kmeans->x, row, k) - kmeans->centres[at + k];
    }
    dc_team_allreduce_reals(team, DC_SUM, offsets, centre_values(kmeans));
    const double total = dc_team_allreduce_real(team, DC_SUM, (double)inertia);
    dc_check_relative(check, kmeans->inertia, total);
    for (int64_t i = 0; i < centre_values(kmeans); i++) {
        /* A centre is itself rounded. */
        const double count = (double)dc_max(1, kmeans->sizes[i / columns]);
        gain +=
            count *
            pow(fmax(0, fabs(offsets[i]) / count - 0x1p-50 * (fabs(kmeans->centres[i]) +
                                                              kmeans->nearest.reach[i % columns])),
                2);
    }
    return gain > 1e-3 * total ? gain / total : 0;
}

dc_array_check dc_verify_kmeans(const dc_kmeans *kmeans, bool of_fit) {
    enum { SAMPLES = 256 };
    const dc_samples *x = &kmeans->x;
    dc_array_check check = {dc_min(SAMPLES, x->rows), 0, 1e-10};
    for (int64_t i = 0; i < check.samples; i++) {
        const int64_t row = dc_range_end(dc_split(x->rows, check.samples, i)) - 1 - x->own.first;
        if (row < 0 || row >= x->own.count)
            continue;
        double least = INFINITY;
        for (int64_t cluster = 0; cluster < kmeans->clusters; cluster++)
            least = fmin(least, dc_plain_distance2(x, row, kmeans->centres + cluster * x->columns));
        dc_check_relative(
            &check,
            dc_plain_distance2(x, row, kmeans->centres + kmeans->labels[row].row * x->columns),
            least);
    }
    if (of_fit)
        dc_check_include(&check, gain_left(kmeans, &check));
    check.largest = dc_team_allreduce_real(kmeans->learner->team, DC_MAX, check.largest);
    return check;
}
