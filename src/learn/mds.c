#include "learn/mds.h"

#include "mpi/agree.h"

/* The state: these numbers, and the map. */
enum { STEPS, RAW_STRESS, CONVERGED, NUMBERS };

/* It has converged once a step lowers the raw stress by less than this share, or Kruskal's stress
 * is within the rounding of the distances. */
#define LEAST_GAIN 1e-6
#define LEAST_STRESS 1e-7

/* A tile of products should fill a card, or fit the CPU's cache. */
#define CARD_TILE_BYTES DC_GIB
#define CPU_TILE_BYTES (8 * DC_MIB)
enum { LEAST_CARD_TILE_ROWS = 256, LEAST_CPU_TILE_ROWS = 32 };

int64_t dc_mds_state(const dc_mds *mds) {
    return NUMBERS + mds->axes * mds->given.rows;
}

static int64_t sum_count(const dc_mds *mds) {
    return mds->axes + DC_MAP_TOTALS;
}

static int64_t tile_rows(const dc_mds *mds, int64_t own) {
    const dc_budget *budget = &mds->learner->budget;
    const int64_t row = DC_DOUBLES(mds->given.rows);
    const int64_t wanted =
        budget->gpu
            ? dc_max(LEAST_CARD_TILE_ROWS, dc_min(CARD_TILE_BYTES, budget->room.device / 4) / row)
            : dc_max(dc_max(LEAST_CPU_TILE_ROWS, budget->threads), CPU_TILE_BYTES / row);
    return dc_max(1, mds->of_matrix ? own : dc_min(own, wanted));
}

dc_memory_need dc_mds_need(const void *problem, int ranks) {
    const dc_mds *mds = problem;
    const int64_t points = mds->given.rows, own = dc_ceil_div(points, ranks);
    const int64_t given = dc_samples_bytes(&mds->given, mds->of_matrix ? own : points);
    const int64_t twins =
        DC_DOUBLES(points * (mds->axes + 1) + own * sum_count(mds)) + dc_mds_start_bytes(mds);
    const int64_t tile = mds->of_matrix ? 0 : DC_DOUBLES(tile_rows(mds, own) * points);
    const int64_t host = given + twins + dc_iteration_bytes(dc_mds_state(mds)) +
                         DC_DOUBLES(points * mds->axes) + 4 * DC_STAGING_BYTES;
    return mds->learner->budget.gpu ? (dc_memory_need){host, given + twins + tile}
                                    : (dc_memory_need){host + tile};
}

/* Sets the sums of the rank's points for the map as it is, and both totals over all ordered pairs.
 */
static dc_status sum_up(dc_mds *mds, double totals[DC_MAP_TOTALS]) {
    dc_device *device = mds->learner->device;
    const int64_t points = mds->given.rows, columns = mds->given.columns,
                  bytes = DC_DOUBLES(points * mds->axes);
    memcpy(mds->places.host, mds->map, (size_t)bytes);
    dc_twin_send(device, mds->places, bytes);
    for (int64_t done = 0; done < mds->own.count; done += mds->tile_rows) {
        const dc_range tile = {mds->own.first + done,
                               dc_min(mds->tile_rows, mds->own.count - done)};
        if (!mds->of_matrix && !mds->tile_is_whole)
            dc_gemm(device, DC_TRANSPOSE_B, tile.count, points, columns,
                    mds->on_device + tile.first * columns, mds->on_device, mds->tile);
        DC_LAUNCH(device, DC_STREAM_COMPUTE, stress_sums,
                  &(dc_stress_job){tile, points, mds->axes, mds->places.device,
                                   mds->of_matrix ? mds->on_device : mds->tile, mds->norms,
                                   (double *)mds->sums.device + done * sum_count(mds)});
    }
    mds->tile_is_whole = mds->tile_rows >= mds->own.count;
    dc_twin_fetch(device, mds->sums, DC_DOUBLES(mds->own.count * sum_count(mds)));
    DC_TRY(dc_agree_on_device(mds->learner->team, device));
    for (int k = 0; k < DC_MAP_TOTALS; k++) {
        totals[k] = 0;
        for (int64_t i = 0; i < mds->own.count; i++)
            totals[k] += ((const double *)mds->sums.host)[i * sum_count(mds) + mds->axes + k];
    }
    dc_team_allreduce_reals(mds->learner->team, DC_SUM, totals, DC_MAP_TOTALS);
    mds->stress =
        totals[DC_MAP_STRESS] > 0 ? sqrt(totals[DC_MAP_STRESS] / totals[DC_MAP_SQUARES]) : 0;
    return DC_OK;
}

/* Guttman's transform. */
static dc_status step(void *context) {
    dc_mds *mds = context;
    const int64_t points = mds->given.rows;
    double *state = mds->iteration.state, totals[DC_MAP_TOTALS];
    DC_TRY(sum_up(mds, totals));
    state[CONVERGED] =
        mds->stress < LEAST_STRESS ||
        (state[STEPS] > 0 && totals[DC_MAP_STRESS] > (1 - LEAST_GAIN) * state[RAW_STRESS]);
    state[RAW_STRESS] = totals[DC_MAP_STRESS];
    state[STEPS]++;
    memset(mds->map, 0, (size_t)DC_DOUBLES(points * mds->axes));
    for (int64_t i = 0; i < mds->own.count; i++)
        for (int axis = 0; axis < mds->axes; axis++)
            mds->map[axis * points + mds->own.first + i] =
                ((const double *)mds->sums.host)[i * sum_count(mds) + axis] / (double)points;
    dc_team_allgather_in_place(mds->learner->team, mds->map, DC_DOUBLES(points * mds->axes));
    return DC_OK;
}

static double done(const void *context) {
    const dc_mds *mds = context;
    const double *state = mds->iteration.state;
    return state[CONVERGED] != 0 ? 1 : state[STEPS] / (double)mds->iterations;
}

static dc_status start(void *context) {
    return dc_mds_start(context);
}

dc_status dc_mds_fit(dc_mds *mds) {
    const dc_learner *learner = mds->learner;
    dc_device *device = learner->device;
    const dc_samples *given = &mds->given;
    double *norms = dc_learner_reals(learner, given->rows);
    DC_TRY(dc_iteration_create(&mds->iteration, learner, dc_mds_state(mds)));
    mds->map = mds->iteration.state + NUMBERS;
    mds->own = dc_split(given->rows, learner->team->size, learner->team->rank);
    mds->tile_rows = tile_rows(mds, mds->own.count);
    mds->on_device =
        dc_lend_to_device(device, given->values, dc_samples_bytes(given, given->own.count));
    if (!mds->of_matrix) {
        for (int64_t i = 0; i < given->rows * given->columns; i++)
            norms[i / given->columns] += pow(dc_sample_at(given, 0, i), 2);
        mds->norms = dc_lend_to_device(device, norms, DC_DOUBLES(given->rows));
        mds->tile =
            dc_device_alloc(device, DC_DEVICE_MEMORY, DC_DOUBLES(mds->tile_rows * given->rows));
    }
    mds->places = dc_twin_create(device, DC_DOUBLES(given->rows * mds->axes));
    mds->sums = dc_twin_create(device, DC_DOUBLES(mds->own.count * sum_count(mds)));
    DC_TRY(dc_agree_on_device(learner->team, device));
    DC_TRY(dc_iterate(&mds->iteration, (dc_method){mds, start, step, done}));
    mds->converged = mds->iteration.state[CONVERGED] != 0;
    return sum_up(mds, (double[DC_MAP_TOTALS]){0});
}

/* The error of a point's sums. They count against the wanted distances, whose rounding they share.
 */
static double error_of(const dc_mds *mds, int64_t i) {
    const int64_t points = mds->given.rows;
    const double *found = (const double *)mds->sums.host + (i - mds->own.first) * sum_count(mds);
    double pull[DC_MOST_MAP_AXES] = {0}, stress = 0, lengths = 0, squares = 0;
    for (int64_t j = 0; j < points; j++) {
        const double wanted = sqrt(
            mds->of_matrix ? dc_sample_at(&mds->given, i - mds->own.first, j)
                           : dc_plain_distance2(&mds->given, i, dc_sample_row(&mds->given, j)));
        double distance = 0;
        for (int axis = 0; axis < mds->axes; axis++)
            distance = hypot(distance, mds->map[axis * points + i] - mds->map[axis * points + j]);
        for (int axis = 0; axis < mds->axes && distance > 0; axis++)
            pull[axis] +=
                wanted / distance * (mds->map[axis * points + i] - mds->map[axis * points + j]);
        stress += pow(wanted - distance, 2);
        lengths += wanted;
        squares += wanted * wanted;
    }
    double error = fabs(found[mds->axes + DC_MAP_STRESS] - stress) / fmax(squares, 0x1p-1000);
    for (int axis = 0; axis < mds->axes; axis++)
        error += fabs(found[axis] - pull[axis]) / fmax(lengths, 0x1p-1000);
    return error;
}

dc_array_check dc_verify_mds(const dc_mds *mds) {
    enum { SAMPLES = 32 };
    dc_team *team = mds->learner->team;
    const int64_t points = mds->given.rows;
    dc_array_check check = {dc_min(SAMPLES, points), 0, 1e-6};
    for (int64_t k = 0; k < check.samples; k++) {
        const int64_t i = dc_range_end(dc_split(points, check.samples, k)) - 1;
        dc_check_include(&check, dc_range_holds(mds->own, i) ? error_of(mds, i) : 0);
    }
    /* A step lowers the raw stress by at least 2n times its own square. */
    double moved2 = 0;
    for (int64_t i = 0; i < mds->own.count; i++)
        for (int axis = 0; axis < mds->axes; axis++)
            moved2 +=
                pow(((const double *)mds->sums.host)[i * sum_count(mds) + axis] / (double)points -
                        mds->map[axis * points + mds->own.first + i],
                    2);
    const double gain = 2 * (double)points * dc_team_allreduce_real(team, DC_SUM, moved2) /
                        mds->iteration.state[RAW_STRESS];
    dc_check_include(&check, gain > 1e-3 && mds->stress > 10 * LEAST_STRESS ? gain : 0);
    check.largest = dc_team_allreduce_real(team, DC_MAX, check.largest);
    return check;
}
