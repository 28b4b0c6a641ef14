#include "learn/mds.h"

#include "learn/commands/resident.h"

static DC_DEFINE_OPTION(opt_components, "Learning", "components", DC_INTEGER, "K",
                        "the map's dimensions", "2", .least = 1, .most = DC_MOST_MAP_AXES);
static DC_DEFINE_OPTION(opt_metric, "Learning", "metric", DC_CHOICE, "NAME",
                        "precomputed says that X holds the distances; auto does so for a square "
                        "with zeros down its diagonal",
                        "auto", DC_CHOICES("auto", "euclidean", "precomputed"));
static DC_DEFINE_OPTION(opt_iterations, "Learning", "iterations", DC_INTEGER, "N",
                        "the most passes over all pairs", "1000", .least = 1, .most = 1000000000);

enum { AUTO, EUCLIDEAN, PRECOMPUTED };

enum { USUAL_PASSES = 200, STRIP_VALUES = 1 << 21 };

/* Two distances of a pair may differ by this share of the largest, as rounding makes them. */
#define ROUNDING 1e-6

/* Distances that come from products leave a little on the diagonal. */
static dc_status has_zero_diagonal(dc_team *team, dc_array *table, dc_rectangle square,
                                   bool *zero) {
    enum { SIDE = 64 };
    const int64_t side = dc_min(SIDE, square.rows.count);
    double corner[SIDE * SIDE], largest[2] = {0}; /* off the diagonal, and on it */
    DC_TRY(dc_array_prepare(team, table));
    dc_read_doubles((dc_view){table},
                    (dc_rectangle){{square.rows.first, side}, {square.columns.first, side}}, corner,
                    &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t i = 0; i < side * side; i++)
        largest[i / side == i % side] = fmax(largest[i / side == i % side], fabs(corner[i]));
    *zero = largest[1] <= ROUNDING * largest[0];
    return DC_OK;
}

/* Ids in digits would count as one more row or column, and the distances as points. */
static dc_status refuse_ids(dc_team *team, dc_array *table) {
    const int64_t side = dc_min(table->rows, table->columns);
    bool zero = false;
    if (table->rows + table->columns == 2 * side + 1 && side > 2)
        DC_TRY(has_zero_diagonal(
            team, table, (dc_rectangle){{table->rows - side, side}, {table->columns - side, side}},
            &zero));
    if (!zero)
        return DC_OK;
    return dc_refuse(&team->error,
                     "%s holds distances but for its first %s; add %s if that has ids, or --metric "
                     "euclidean if the rows are points",
                     table->name, table->rows > side ? "row" : "column",
                     table->rows > side ? "--header" : "--exclude-columns 0");
}

static dc_status choose_metric(dc_learning *learning, dc_mds *mds) {
    dc_job *job = learning->job;
    dc_array *table = learning->arrays.input;
    const int64_t metric = dc_job_integer(job, &opt_metric);
    mds->of_matrix = metric == PRECOMPUTED;
    if (metric != EUCLIDEAN)
        DC_TRY(refuse_ids(job->team, table));
    if (mds->of_matrix && table->rows != table->columns)
        return dc_refuse(&job->team->error,
                         "%s has the shape %s, and a matrix of distances is square", table->name,
                         dc_say_shape(&table->shape).text);
    if (metric == AUTO && table->rows == table->columns)
        DC_TRY(has_zero_diagonal(
            job->team, table, (dc_rectangle){{0, table->rows}, {0, table->rows}}, &mds->of_matrix));
    if (metric == AUTO && table->rows == table->columns)
        dc_team_say(job->team, DC_NOTE, "%s is square, %s; --metric says otherwise", table->name,
                    mds->of_matrix
                        ? "with zeros down its diagonal, so it counts as distances"
                        : "but without zeros down its diagonal, so its rows count as points");
    json_object_set_new(job->options, opt_metric.name,
                        json_string(opt_metric.choices[mds->of_matrix ? PRECOMPUTED : EUCLIDEAN]));
    dc_state_fix_text(&mds->iteration.checkpointer.state, "--metric",
                      mds->of_matrix ? "precomputed" : "euclidean");
    return mds->of_matrix
               ? dc_job_refuse_options(job, DC_OPTIONS(&dc_opt_standardize, &dc_opt_drop_missing),
                                       "holds distances")
               : DC_OK;
}

static dc_status plan(dc_learning *learning, dc_mds *mds) {
    dc_job *job = learning->job;
    DC_TRY(dc_learning_open(learning, job->invocation->input[0]));
    DC_TRY(dc_resident_claim(learning, &mds->iteration.checkpointer,
                             DC_RESIDENT_FILES("scores.@(npy|csv)")));
    DC_TRY(choose_metric(learning, mds));
    const dc_array *table = learning->learner.table;
    DC_TRY(dc_learning_prepare(learning, USUAL_PASSES * pow((double)table->rows, 2) *
                                             (double)(30 + (mds->of_matrix ? 0 : table->columns))));
    table = learning->learner.table;
    if (table->rows < 2)
        return dc_refuse(&job->team->error,
                         "a map needs at least two rows, and %s has %" PRId64 " to use",
                         table->name, table->rows);
    dc_result_shape(job, &(dc_shape){2, {table->rows, mds->axes}});
    mds->given = dc_samples_share(table, DC_DOUBLE, job->team->size, job->team->rank);
    dc_resident_fix_options(job, &mds->iteration, DC_OPTIONS(&opt_components, &dc_opt_standardize));
    return dc_resident_begin(learning, dc_mds_need, mds, 4 * DC_DOUBLES(dc_mds_state(mds)));
}

/* Replaces a distance with the square of its mean with the mirrored one. */
static dc_status take_distance(const dc_array *table, int64_t row, int64_t column, double *distance,
                               double mirrored, double slack, dc_error *error) {
    if (*distance < -slack || (row == column && *distance > slack))
        return dc_refuse(
            error,
            "%s has %s in row %" PRId64 ", column %" PRId64
            " (counting from 0), and %s; if its rows are points, add --metric euclidean",
            table->name, dc_say_real(*distance).text, row, column,
            *distance < 0 ? "no distance is negative" : "a point's distance from itself is 0");
    if (fabs(*distance - mirrored) > slack)
        return dc_refuse(error,
                         "%s is not symmetric: from row %" PRId64 " to %" PRId64
                         " (counting from 0) the distance is %s, and back it is %s; mend it, or if "
                         "its rows are points add --metric euclidean",
                         table->name, row, column, dc_say_real(*distance).text,
                         dc_say_real(mirrored).text);
    *distance = row == column ? 0 : pow((*distance + mirrored) / 2, 2);
    return DC_OK;
}

static dc_status check_distances(dc_team *team, const dc_array *table, const dc_samples *given) {
    const int64_t points = given->rows,
                  height = dc_max(1, STRIP_VALUES / dc_max(1, given->own.count));
    double *values = given->values, largest = 0;
    for (int64_t i = 0; i < given->own.count * points; i++)
        largest = values[i] > largest ? values[i] : largest;
    largest = dc_team_allreduce_real(team, DC_MAX, largest);
    DC_SCOPED_ARENA(arena);
    double *strip = dc_arena_alloc(&arena, dc_min(height, points) * given->own.count, sizeof *strip,
                                   &team->error);
    for (int64_t top = 0; top < points && strip && !team->error.status; top += height) {
        const dc_range others = {top, dc_min(height, points - top)};
        dc_read_doubles((dc_view){table}, (dc_rectangle){others, given->own}, strip, &team->error);
        for (int64_t i = 0; i < given->own.count; i++)
            for (int64_t j = 0; j < others.count && !team->error.status; j++)
                take_distance(table, given->own.first + i, top + j, values + i * points + top + j,
                              strip[j * given->own.count + i], ROUNDING * largest, &team->error);
    }
    return dc_team_agree(team);
}

static dc_status load(dc_learning *learning, dc_mds *mds) {
    const dc_learner *learner = &learning->learner;
    DC_TRY((mds->of_matrix ? dc_samples_read : dc_samples_read_all)(learner, learner->table,
                                                                    &mds->given));
    dc_iteration_fix_rows(&mds->iteration, learner->table->name, &mds->given);
    return mds->of_matrix ? check_distances(learner->team, learner->table, &mds->given)
                          : dc_resident_scale(learning, &mds->given, NULL, true, &(dc_scaling){0});
}

static void draw_map(FILE *page, const void *context) {
    const dc_excerpt_rows *excerpt = context;
    dc_draw_scatter(page, (dc_scatter){"The map, with up to 2,000 rows", excerpt->values,
                                       excerpt->count, excerpt->columns});
}

static dc_status save(dc_learning *learning, const dc_mds *mds) {
    const int64_t points = mds->given.rows;
    const dc_samples scores = {dc_learner_reals(&learning->learner, mds->own.count * mds->axes),
                               DC_DOUBLE, points, mds->axes, mds->own};
    DC_TRY(dc_team_agree(learning->job->team));
    dc_rows_transpose((dc_rows){scores.values, mds->axes, DC_DOUBLE},
                      (dc_rows){mds->map + mds->own.first, points, DC_DOUBLE}, mds->axes,
                      mds->own.count);
    dc_excerpt_rows excerpt;
    DC_TRY(dc_samples_excerpt(&learning->learner, &scores, &excerpt));
    DC_TRY(dc_resident_open_folder(learning));
    DC_TRY(dc_resident_save_rows(
        learning,
        (dc_row_result){
            "scores", {2, {points, mds->axes}}, mds->own, scores.values, false, "score"}));
    char lead[PATH_MAX] = "";
    dc_append(
        lead, sizeof lead,
        "The %" PRId64
        " rows of %s as points in %d dimension%s, whose distances miss theirs by a stress of %.4g.",
        points, learning->learner.table->name, mds->axes, mds->axes > 1 ? "s" : "", mds->stress);
    return dc_learning_report(
        learning, (dc_model_page){"Multidimensional scaling", lead, NULL, draw_map, &excerpt});
}

static dc_status scale(dc_learning *learning) {
    dc_job *job = learning->job;
    dc_mds mds = {&learning->learner, (int)dc_job_integer(job, &opt_components),
                  dc_job_integer(job, &opt_iterations)};
    DC_TRY(plan(learning, &mds));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(load(learning, &mds));
    DC_TRY(dc_resident_start_work(learning, true));
    DC_TRY(dc_resident_report_run(job, &mds.iteration, dc_mds_fit(&mds)));
    dc_resident_end_work(
        learning, pow((double)mds.given.rows, 2) * (double)(dc_new_steps(&mds.iteration) + 1),
        "pairs/s");
    dc_json_set_real(job->result, "stress", mds.stress);
    if (!mds.converged)
        dc_team_say(job->team, DC_WARNING,
                    "the stress still fell after %" PRId64
                    " passes; --resume with more --iterations goes on",
                    mds.iterations);
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_job_report_check(job, dc_verify_mds(&mds)));
    return job->folder.path ? save(learning, &mds) : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, scale);
}

const dc_command dc_mds_command = {
    .name = "mds",
    .usage = "X -o DIR",
    .summary = "draw rows as points on a map that keeps their distances",
    .details = DC_TABLE_INPUTS "\nIt may also be a matrix of distances.",
    .examples = {"distcompute mds random:500x5 --verify -o map",
                 "distcompute mds distances.csv --metric precomputed --components 3 -o map"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_components, &opt_metric, &dc_opt_standardize,
                                  &opt_iterations, DC_LONG_RUN_OPTIONS, &dc_opt_drop_missing,
                                  DC_ARRAY_OPTIONS),
    .needs_output = true,
    .output_is_folder = true,
    .check_line = dc_any_line,
    .run = run,
};
