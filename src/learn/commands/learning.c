#include "learn/commands/learning.h"

#include "learn/training.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>

DC_DEFINE_OPTION(dc_opt_standardize, "Learning", "standardize", DC_FLAG, NULL,
                 "divide each column by its standard deviation");

#define MODEL_FILES "model.json|report.html|columns.csv|@(mean|scale|scores).npy"

/* Estimated bytes of the page, the record and the files' headers together, of one loading in
 * columns.csv, and of one cell of scores.csv. */
enum { SMALL_FILES_BYTES = 1 << 16, LOADING_BYTES = 16, SCORE_BYTES = 24 };

/* Estimates for --device auto: FLOP/s on a core, and the seconds to start a card and cuBLAS. */
#define CORE_RATE 2e10
#define CARD_START 0.7

#define NEARLY_ALL 0.95

dc_status dc_run_learning(dc_job *job, dc_status (*command)(dc_learning *learning)) {
    dc_learning learning = {job, {job}};
    learning.learner = (dc_learner){job->team, &job->device, learning.arrays.input,
                                    .tally = &learning.arrays.tally, .arena = &learning.arena};
    command(&learning);
    dc_team_agree(job->team);
    dc_arrays_finish(&learning.arrays);
    dc_arena_free(&learning.arena);
    return job->team->error.status;
}

dc_array_request dc_learning_request(const dc_learning *learning, const char *name) {
    dc_array_request request = dc_job_array_request(learning->job, name);
    request.skips_words = true;
    request.text.gaps =
        dc_job_has(learning->job, &dc_opt_drop_missing) ? DC_GAPS_AS_NAN : DC_GAPS_REFUSED;
    return request;
}

dc_status dc_learning_open_as(dc_learning *learning, const dc_array_request *requests, int inputs) {
    dc_job *job = learning->job;
    dc_array *tables = learning->arrays.input;
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    for (int i = 0; i < inputs; i++)
        DC_TRY(dc_array_open(job->team, &tables[i], requests[i]));
    DC_TRY(dc_job_check_text_options(job, tables, inputs));
    DC_TRY(dc_choose_array_columns(job->team, tables, inputs, requests));
    for (const dc_array *table = tables; table < tables + inputs; table++)
        if (table->shape.dimensions != 2 || !table->rows || !table->columns ||
            table->columns > DC_PCA_COLUMNS)
            return dc_refuse(
                &job->team->error,
                "%s has the shape %s; a table has two dimensions, a row for each sample, "
                "and 1 to %d columns",
                table->name, dc_say_shape(&table->shape).text, DC_PCA_COLUMNS);
    return DC_OK;
}

dc_status dc_learning_open(dc_learning *learning, const char *name) {
    const dc_array_request request = dc_learning_request(learning, name);
    return dc_learning_open_as(learning, &request, 1);
}

/* Letter case counts only where it tells the known columns apart, as t and T. */
static bool is_other_column(const char *found, const char *wanted, const json_t *known) {
    return dc_names_clash(found, wanted) ||
           (found && wanted && strcmp(found, wanted) != 0 && json_object_get(known, found));
}

/* Names are compared as a model stores them, in valid UTF-8. */
dc_status dc_check_same_columns(dc_job *job, const dc_array *table, int64_t columns,
                                const char *names, const char *owner) {
    dc_error *error = &job->team->error;
    char list[DC_MESSAGE_SIZE / 4] = "";
    for (int64_t i = 0; names && i < dc_min(columns, 8); i++)
        dc_append(list, sizeof list, "%s%s", i ? "," : " ", dc_say_column(names, i).text);
    dc_append(list, sizeof list, "%s", names && columns > 8 ? ",..." : "");
    if (table->columns != columns)
        return dc_refuse(error,
                         "%s has %" PRId64 " columns to use, and %s has %" PRId64
                         "; pick the same ones with --columns%s",
                         table->name, table->columns, owner, columns, list);
    json_auto_t *found = dc_json_names(table->names), *wanted = dc_json_names(names);
    json_auto_t *known = json_object();
    for (size_t i = 0; i < json_array_size(wanted); i++)
        json_object_set_new(known, json_string_value(json_array_get(wanted, i)), json_true());
    for (int64_t i = 0; table->names && names && i < table->columns && !error->status; i++)
        if (is_other_column(json_string_value(json_array_get(found, (size_t)i)),
                            json_string_value(json_array_get(wanted, (size_t)i)), known))
            dc_error_set(error, DC_REFUSED,
                         "%s has the column '%s' where %s has '%s'; name its columns, in its "
                         "order, with --columns",
                         table->name, dc_say_column(table->names, i).text, owner,
                         dc_say_column(names, i).text);
    return error->status;
}

/* Wide text is copied too: each strip of columns would parse the whole file. */
static dc_status keep_complete_rows(dc_learning *learning) {
    dc_job *job = learning->job;
    dc_array *source = learning->arrays.input;
    const bool drops = dc_job_has(job, &dc_opt_drop_missing);
    if (dc_job_has(job, &dc_opt_dry_run) || !(drops || (source->is_text && dc_is_wide(source))))
        return DC_OK;
    DC_TRY(dc_arrays_drop_rows(&learning->arrays, true));
    learning->learner.table = &learning->arrays.complete.table;
    return DC_OK;
}

dc_captions dc_learning_captions(const dc_learning *learning, const dc_model *model) {
    const dc_arrays *arrays = &learning->arrays;
    if (dc_job_has(learning->job, &dc_opt_no_names))
        return (dc_captions){0};
    return (dc_captions){.stem = !model || model->linear ? "pc" : "score",
                         .labelled = arrays->input,
                         .source_rows =
                             arrays->complete.places.part_count ? &arrays->complete.places : NULL};
}

static bool has_labels(const dc_learning *learning) {
    const dc_captions captions = dc_learning_captions(learning, NULL);
    return dc_has_labels(&captions);
}

bool dc_learning_labels_scores(const dc_learning *learning, const dc_model *model) {
    return has_labels(learning) &&
           learning->learner.table->rows * dc_model_scores(model) <= DC_MOST_CSV_SCORES;
}

dc_status dc_learning_prepare(dc_learning *learning, double operations) {
    dc_job *job = learning->job;
    const double cores = (double)dc_team_allreduce_integer(job->team, DC_SUM, job->threads);
    DC_TRY(dc_arrays_take_device(
        &learning->arrays, operations / (CORE_RATE * cores) > CARD_START ? NULL : DC_TOO_SMALL));
    learning->learner.budget = learning->arrays.budget;
    return keep_complete_rows(learning);
}

dc_status dc_learning_check_size(dc_learning *learning, int64_t components, const char *option) {
    const dc_array *table = learning->learner.table;
    dc_error *error = &learning->job->team->error;
    const int64_t side = dc_min(table->rows, table->columns);
    if (table->rows < 2)
        return dc_refuse(error, "%s has one row to use, and a variance needs at least two",
                         table->name);
    if (side > DC_PCA_SMALLER_SIDE)
        return dc_refuse(error,
                         "%s has the shape %s, and the limit on the smaller side is %d; use fewer "
                         "rows or fewer columns",
                         table->name, dc_say_shape(&table->shape).text, DC_PCA_SMALLER_SIDE);
    if (components > side)
        return dc_refuse(error,
                         "%s has the shape %s, so it has %" PRId64
                         " components at most, and %s asks for %" PRId64,
                         table->name, dc_say_shape(&table->shape).text, side, option, components);
    return DC_OK;
}

dc_status dc_learning_claim(dc_learning *learning, dc_checkpointer *checkpointer,
                            const char *arrays) {
    dc_job *job = learning->job;
    dc_run_folder kind = {.family = "@(pca|nlpca)",
                          .family_writes = "@(" MODEL_FILES
                                           "|scores.csv|@(components|variances|weights|rows).npy)"};
    dc_append(kind.writes, sizeof kind.writes, "@(" MODEL_FILES "%s|@(%s%s).npy)",
              has_labels(learning) ? "|scores.csv" : "", arrays,
              dc_job_has(job, &dc_opt_drop_missing) ? "|rows" : "");
    return dc_job_claim_folder(job, checkpointer, &kind);
}

dc_status dc_learning_plan_folder(dc_learning *learning, const dc_model *model) {
    dc_job *job = learning->job;
    const dc_array *table = learning->learner.table;
    if (!job->folder.path)
        return DC_OK;
    const int64_t scores = table->rows * dc_model_scores(model) * dc_real_bytes(table->precision);
    const int64_t weights = DC_DOUBLES(dc_model_weights(model));
    const int64_t loadings =
        model->linear ? dc_min(DC_MOST_CSV_LOADINGS, dc_model_scores(model)) : 0;
    const int64_t labelled = dc_learning_labels_scores(learning, model)
                                 ? table->rows * (dc_model_scores(model) + 1) * SCORE_BYTES
                                 : 0;
    /* A network's three checkpoints each hold two sets of weights, and the search's state. */
    const int64_t bytes = scores + labelled + weights +
                          (model->linear ? 0 : 3 * dc_training_bytes(model)) +
                          table->columns * (loadings + 6) * LOADING_BYTES + SMALL_FILES_BYTES +
                          (dc_job_has(job, &dc_opt_drop_missing) ? DC_DOUBLES(table->rows) : 0);
    return dc_run_folder_plan(
        job->team, &job->folder,
        (dc_folder_plan){{bytes, dc_max(scores, weights)}, .beside_old = model->linear});
}

dc_status dc_learning_begin(dc_learning *learning, dc_strips strips, dc_memory_need later,
                            const dc_shape *output) {
    dc_job *job = learning->job;
    const dc_array *table = learning->learner.table;
    const int64_t lines = dc_team_allreduce_integer(job->team, DC_MAX, strips.own.count);
    const dc_array_plan plan = {
        {dc_max(strips.need.host, later.host), dc_max(strips.need.device, later.device)},
        dc_ceil_div(lines, strips.lines),
        strips.spec.of_columns ? table->rows : strips.lines,
        strips.spec.of_columns ? strips.lines : table->columns,
        table->rows * table->columns * dc_real_bytes(table->precision),
        output,
        table->precision};
    DC_TRY(dc_arrays_begin(&learning->arrays, plan));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_profile_enter(&job->team->profile, DC_PHASE_START);
    job->device.backend->start_blas(&job->device, DC_OPENMP_THREADS);
    dc_error_adopt(&job->team->error, &job->device.error);
    dc_profile_enter(&job->team->profile, DC_PHASE_COMPUTE);
    learning->arrays.started = dc_now();
    return dc_team_agree(job->team);
}

void dc_learning_warn_of_one_column(dc_learning *learning, const double *variances) {
    const dc_array *table = learning->learner.table;
    double total = 0;
    for (int64_t i = 0; i < table->columns; i++)
        total += variances[i];
    for (int64_t i = 0; i < table->columns && table->columns > 1 &&
                        !dc_job_has(learning->job, &dc_opt_standardize);
         i++)
        if (variances[i] > NEARLY_ALL * total)
            dc_team_say(learning->job->team, DC_WARNING,
                        "%s: column %s%s holds %.1f%% of the variance; leave it out if it is an "
                        "id, or add --standardize if its units are smaller",
                        table->name, dc_say_column(table->names, i).text,
                        table->names ? "" : " of those in use", 100 * variances[i] / total);
}

dc_status dc_learning_score(dc_learning *learning, const dc_model *model) {
    dc_job *job = learning->job;
    dc_arrays *arrays = &learning->arrays;
    const dc_array *table = learning->learner.table;
    if (!job->folder.path && !dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    const dc_path path = job->folder.path ? dc_run_file(&job->folder, "scores.npy") : (dc_path){""};
    DC_TRY(dc_sink_create(job->team, &arrays->sink, job->folder.path ? path.text : NULL,
                          (dc_shape){2, {table->rows, dc_model_scores(model)}}, table->precision));
    DC_TRY(dc_project(&learning->learner, model, model->network.bottleneck, &arrays->sink));
    /* With --verify, dc_arrays_end does it. */
    return dc_job_has(job, &dc_opt_verify)
               ? DC_OK
               : dc_sink_read_back(job->team, &arrays->sink, &arrays->result);
}
