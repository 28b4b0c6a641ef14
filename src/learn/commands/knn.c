#include "base/quantile.h"
#include "learn/commands/resident.h"
#include "learn/nearest.h"
#include "mpi/agree.h"

static DC_DEFINE_OPTION(opt_neighbours, "Learning", "neighbours", DC_INTEGER, "K",
                        "how many to find for each row", "5", .least = 1, .most = 1 << 20);
static DC_DEFINE_OPTION(opt_metric, "Learning", "metric", DC_CHOICE, "NAME",
                        "the distance; cosine is 1 less the cosine of the rows' angle", "euclidean",
                        DC_CHOICES("euclidean", "cosine"));

/* Between rounds of about so many pairs for a rank, the ranks look for errors and show progress. */
#define CARD_ROUND_PAIRS 2e10
#define CPU_ROUND_PAIRS 1e9

enum { LEAST_ROUND_ROWS = 512, CHECKED_ROWS = 32, DRAWN_ROWS = 500 };

typedef struct {
    dc_learning *learning;
    const dc_array *tables[2];
    dc_samples sets[2]; /* of X and of Y */
    bool self, cosine;
    int64_t neighbours;
    dc_neighbour *lists;
    double nearest[DRAWN_ROWS], farthest[DRAWN_ROWS];
} knn;

static dc_samples share_of(const knn *knn, int set, int ranks, int rank) {
    const bool scaled = knn->cosine || dc_job_has(knn->learning->job, &dc_opt_standardize);
    return dc_samples_share(knn->tables[set], scaled ? DC_DOUBLE : knn->tables[set]->precision,
                            ranks, rank);
}

static int64_t most_round_rows(const dc_samples *y) {
    return dc_max(1, 16 * DC_MIB / dc_samples_bytes(y, 1));
}

static dc_memory_need need_on(const void *problem, int ranks) {
    const knn *knn = problem;
    const dc_samples x = share_of(knn, 0, ranks, 0), y = share_of(knn, 1, ranks, 0);
    dc_memory_need need =
        dc_nearest_need(&x, y.rows, knn->neighbours, knn->learning->learner.budget.gpu);
    need.host += dc_samples_bytes(&x, x.own.count) +
                 dc_samples_bytes(&y, (knn->self ? 0 : y.own.count) +
                                          dc_min(y.own.count, most_round_rows(&y))) +
                 3 * DC_DOUBLES(x.own.count * knn->neighbours);
    return need;
}

static dc_status check_size(const knn *knn) {
    const int64_t others = knn->tables[1]->rows - knn->self;
    if (!knn->tables[0]->rows)
        return dc_refuse(&knn->learning->job->team->error, "%s has no row to use",
                         knn->tables[0]->name);
    if (knn->neighbours <= others)
        return DC_OK;
    return dc_refuse(&knn->learning->job->team->error,
                     "--neighbours asks for %" PRId64 ", and %s has only %" PRId64 " %srow%s",
                     knn->neighbours, knn->tables[1]->name, others, knn->self ? "other " : "",
                     others == 1 ? "" : "s");
}

static dc_status plan(knn *knn) {
    dc_learning *learning = knn->learning;
    dc_job *job = learning->job;
    const char *const *names = job->invocation->input;
    knn->self = !names[1];
    dc_array_request requests[] = {dc_learning_request(learning, names[0]),
                                   dc_learning_request(learning, names[1])};
    requests[1].seed += UINT64_C(1) << 63; /* two generated inputs must not be the same */
    requests[1].text.gaps = DC_GAPS_REFUSED;
    DC_TRY(dc_learning_open_as(learning, requests, knn->self ? 1 : 2));
    const dc_array *x = knn->tables[0] = learning->arrays.input,
                   *y = knn->tables[1] = x + !knn->self;
    DC_TRY(dc_check_same_columns(job, y, x->columns,
                                 dc_job_has(job, &dc_opt_no_names) ? NULL : x->names, x->name));
    DC_TRY(check_size(knn));
    DC_TRY(dc_resident_claim(learning, NULL, DC_RESIDENT_FILES("@(indices|distances).npy")));
    DC_TRY(dc_learning_prepare(learning,
                               (double)x->rows * (double)y->rows * (4 + (double)x->columns / 2)));
    x = knn->tables[0] = learning->learner.table;
    knn->tables[1] = knn->self ? x : y;
    DC_TRY(check_size(knn));
    dc_result_shape(job, &(dc_shape){2, {x->rows, knn->neighbours}});
    return dc_resident_begin(learning, need_on, knn, DC_DOUBLES(2 * x->rows * knn->neighbours));
}

/* Between rows of length 1, half the squared distance is 1 less the cosine, without its
 * cancellation. */
static dc_status make_unit(dc_team *team, const dc_samples *set, const char *name) {
    for (int64_t row = 0; row < set->own.count && !team->error.status; row++) {
        double *values = dc_sample_row(set, row), largest = 0, sum = 0;
        for (int64_t k = 0; k < set->columns; k++)
            largest = fabs(values[k]) > largest ? fabs(values[k]) : largest;
        if (largest == 0)
            dc_error_set(&team->error, DC_REFUSED,
                         "%s, row %" PRId64 " (counting from 0) is all zeros, so it has no angle "
                         "to others; remove it, or use --metric euclidean",
                         name, set->own.first + row);
        for (int64_t k = 0; k < set->columns; k++)
            sum += pow(values[k] /= largest, 2);
        for (int64_t k = 0; k < set->columns; k++)
            values[k] /= sqrt(sum);
    }
    return dc_team_agree(team);
}

/* Y is the known set, so its columns' spreads count for both. */
static dc_status load(knn *knn) {
    dc_learning *learning = knn->learning;
    dc_team *team = learning->job->team;
    for (int set = 0; set < 2 - knn->self; set++) {
        knn->sets[set] = share_of(knn, set, team->size, team->rank);
        DC_TRY(dc_samples_read(&learning->learner, knn->tables[set], &knn->sets[set]));
    }
    knn->sets[1] = knn->sets[!knn->self];
    dc_scaling scaling;
    DC_TRY(dc_resident_scale(learning, &knn->sets[1], NULL, false, &scaling));
    if (!knn->self && dc_job_has(learning->job, &dc_opt_standardize))
        dc_samples_scale(knn->sets, scaling);
    for (int set = 0; knn->cosine && set < 2 - knn->self; set++)
        DC_TRY(make_unit(team, &knn->sets[set], knn->tables[set]->name));
    return DC_OK;
}

/* Each rank's rows of Y go to all ranks in their turn. */
static dc_status search(knn *knn) {
    const dc_learner *learner = &knn->learning->learner;
    dc_team *team = learner->team;
    const dc_samples *x = knn->sets, *y = x + !knn->self;
    const double pairs = learner->budget.gpu ? CARD_ROUND_PAIRS
                                             : CPU_ROUND_PAIRS * learner->budget.threads,
                 began = dc_now();
    const int64_t height =
        dc_min(dc_min(most_round_rows(y), dc_ceil_div(y->rows, team->size)),
               dc_max(LEAST_ROUND_ROWS, (int64_t)(pairs * team->size / (double)x->rows)));
    void *received =
        dc_arena_alloc(learner->arena, dc_samples_bytes(y, height), team->size > 1, &team->error);
    knn->lists = dc_arena_alloc(learner->arena, x->own.count * knn->neighbours,
                                sizeof(dc_neighbour), &team->error);
    dc_nearest nearest;
    DC_TRY(dc_nearest_create(&nearest, learner, x, y, y->rows, knn->neighbours));
    nearest.job.self = knn->self;
    for (int owner = 0; owner < team->size; owner++) {
        const dc_range share = dc_split(y->rows, team->size, owner);
        for (int64_t first = 0; first < share.count; first += height) {
            dc_samples round = *y;
            round.values = owner == team->rank ? dc_sample_row(y, first) : received;
            round.own = (dc_range){share.first + first, dc_min(height, share.count - first)};
            dc_team_broadcast(team, owner, round.values, dc_samples_bytes(y, round.own.count));
            dc_nearest_meet(&nearest, &round);
            DC_TRY(dc_agree_on_device(team, learner->device));
            const int64_t met = dc_range_end(round.own);
            dc_team_progress(
                team, (dc_progress){met, y->rows, NAN,
                                    (dc_now() - began) * (double)(y->rows - met) / (double)met,
                                    .unit = "row"});
        }
    }
    dc_nearest_fetch(&nearest, knn->lists);
    return dc_agree_on_device(team, learner->device);
}

/* Each listed row must have its distance, and any other lie no nearer than the last. */
static void check_row(const knn *knn, int64_t row, const double *values, const dc_neighbour *list,
                      dc_array_check *check) {
    const dc_samples *y = &knn->sets[1];
    const double last = list[knn->neighbours - 1].distance2;
    int64_t unlisted = 0;
    for (int64_t other = 0; other < y->own.count; other++)
        unlisted += !(knn->self && y->own.first + other == row) &&
                    dc_plain_distance2(y, other, values) < last * (1 - check->limit);
    for (const dc_neighbour *found = list; found < list + knn->neighbours; found++) {
        if (!dc_range_holds(y->own, found->row))
            continue;
        const double right = dc_plain_distance2(y, found->row - y->own.first, values);
        unlisted -= right < last * (1 - check->limit);
        dc_check_relative(check, found->distance2, right);
    }
    dc_check_include(check, unlisted || list[knn->neighbours - 1].row < 0);
}

static dc_status verify(const knn *knn) {
    const dc_learner *learner = &knn->learning->learner;
    const dc_samples *x = knn->sets;
    const int64_t bytes = knn->neighbours * (int64_t)sizeof(dc_neighbour);
    dc_array_check check = {dc_min(CHECKED_ROWS, x->rows), 0, 1e-10};
    double *values = dc_learner_reals(learner, x->columns);
    dc_neighbour *list = dc_arena_alloc(learner->arena, bytes, 1, &learner->team->error);
    DC_TRY(dc_team_agree(learner->team));
    for (int64_t i = 0; i < check.samples; i++) {
        const int64_t row = dc_range_end(dc_split(x->rows, check.samples, i)) - 1;
        dc_samples_gather(learner->team, x, &row, 1, values);
        memset(list, 0, (size_t)bytes);
        if (dc_range_holds(x->own, row))
            memcpy(list, knn->lists + (row - x->own.first) * knn->neighbours, (size_t)bytes);
        dc_team_allgather_in_place(learner->team, list, bytes);
        check_row(knn, row, values, list, &check);
    }
    check.largest = dc_team_allreduce_real(learner->team, DC_MAX, check.largest);
    return dc_job_report_check(knn->learning->job, check);
}

static void draw_distances(FILE *page, const void *context) {
    const knn *knn = context;
    const int64_t count = dc_min(DRAWN_ROWS, knn->sets->rows);
    double share[DRAWN_ROWS], sorted[2][DRAWN_ROWS];
    for (int64_t i = 0; i < count; i++)
        share[i] = 100 * ((double)i + 0.5) / (double)count;
    dc_sort(memcpy(sorted[0], knn->nearest, sizeof *sorted), count);
    dc_sort(memcpy(sorted[1], knn->farthest, sizeof *sorted), count);
    const dc_word last = dc_word_printf("neighbour %" PRId64, knn->neighbours);
    const dc_plot plots[] = {{"the nearest", DC_MARK_LINE, count, share, sorted[0]},
                             {last.text, DC_MARK_LINE, count, share, sorted[1]}};
    dc_draw_plots(page,
                  &(dc_chart){"Distances, in rising order",
                              {"% of the rows"},
                              {"distance", .from_zero = true}},
                  plots, 1 + (knn->neighbours > 1));
}

static dc_status save(knn *knn) {
    dc_learning *learning = knn->learning;
    dc_team *team = learning->job->team;
    const dc_samples *x = knn->sets;
    const int64_t count = x->own.count * knn->neighbours, drawn = dc_min(DRAWN_ROWS, x->rows);
    void *values = dc_learner_reals(&learning->learner, count);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_resident_open_folder(learning));
    for (int64_t i = 0; i < count; i++)
        ((int64_t *)values)[i] = knn->lists[i].row;
    dc_row_result result = {"indices", {2, {x->rows, knn->neighbours}}, x->own, values, true};
    DC_TRY(dc_resident_save_rows(learning, result));
    double *distances = values;
    for (int64_t i = 0; i < count; i++)
        distances[i] = knn->cosine ? knn->lists[i].distance2 / 2 : sqrt(knn->lists[i].distance2);
    DC_TRY(dc_resident_save_rows(learning,
                                 (dc_row_result){"distances", result.shape, x->own, distances}));
    for (int64_t i = 0; i < drawn; i++) {
        const int64_t row = dc_split(x->rows, drawn, i).first - x->own.first;
        if (row >= 0 && row < x->own.count) {
            knn->nearest[i] = distances[row * knn->neighbours];
            knn->farthest[i] = distances[(row + 1) * knn->neighbours - 1];
        }
    }
    dc_team_allgather_in_place(team, knn->nearest, sizeof knn->nearest);
    dc_team_allgather_in_place(team, knn->farthest, sizeof knn->farthest);
    char lead[2 * PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "For each of the %" PRId64 " rows of %s, the %" PRId64
              " nearest %srows of %s. The plot is of %" PRId64 " evenly spaced rows.",
              x->rows, knn->tables[0]->name, knn->neighbours, knn->self ? "other " : "",
              knn->tables[1]->name, drawn);
    return dc_learning_report(
        learning, (dc_model_page){"Nearest neighbours", lead, NULL, draw_distances, knn});
}

static dc_status find(dc_learning *learning) {
    dc_job *job = learning->job;
    knn knn = {learning, .cosine = dc_job_integer(job, &opt_metric),
               .neighbours = dc_job_integer(job, &opt_neighbours)};
    DC_TRY(plan(&knn));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(load(&knn));
    DC_TRY(dc_resident_start_work(learning, true));
    DC_TRY(search(&knn));
    dc_resident_end_work(learning, (double)knn.sets[0].rows * (double)knn.sets[1].rows, "pairs/s");
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(verify(&knn));
    return job->folder.path ? save(&knn) : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, find);
}

const dc_command dc_knn_command = {
    .name = "knn",
    .usage = "X [Y] [--neighbours K] -o DIR",
    .summary = "find each row's nearest rows, exactly",
    .details = "The neighbours are rows of Y, or without it the other rows of X.\n" DC_TABLE_INPUTS,
    .examples = {"distcompute knn random:5000x20 --neighbours 10 --verify -o near",
                 "distcompute knn queries.npy known.npy --neighbours 3 --metric cosine -o near"},
    .inputs = 1,
    .optional_input = true,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_neighbours, &opt_metric, &dc_opt_standardize,
                                  &dc_opt_drop_missing, DC_ARRAY_OPTIONS),
    .scaling =
        {.power = 2, .rows_only = true, .sizes = 2, .output = "run", .answer = "run/distances.npy"},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = dc_any_line,
    .run = run,
};
