#include "io/output.h"
#include "learn/commands/description.h"
#include "learn/commands/project_labels.h"
#include "map/commands/mapping.h"
#include "run/record_reader.h"

#include <unistd.h>

static DC_DEFINE_OPTION(opt_reconstruct, "Learning", "reconstruct", DC_FLAG, NULL,
                        "map the scores back, and write the rows as the model sees them");

/* Sets `path` to the file that lists the rows kept by --drop-missing, and returns whether that
 * option is given. */
static bool list_of_rows(const dc_invocation *invocation, char *path, size_t size) {
    const char *output = dc_value_of(invocation, &dc_opt_output).text, *dot = strrchr(output, '.');
    dc_append(path, size, "%.*s.rows.npy", dot ? (int)(dot - output) : 0, output);
    return dc_is_given(invocation, &dc_opt_drop_missing);
}

/* Sets `rows` to the path of the list of kept rows, or leaves it empty without --drop-missing. */
static dc_status check_outputs(dc_job *job, dc_path *rows) {
    const bool drops = list_of_rows(job->invocation, rows->text, sizeof rows->text);
    DC_TRY(dc_job_check_output(job));
    if (drops)
        return dc_output_check(job->team, rows->text, dc_job_has(job, &dc_opt_force));
    if (!access(rows->text, F_OK))
        dc_team_say(job->team, DC_WARNING,
                    "%s is from an earlier run, and does not list this one's rows", rows->text);
    *rows->text = '\0';
    return DC_OK;
}

static dc_status project(dc_learning *learning, json_t *description) {
    dc_job *job = learning->job;
    const dc_learner *learner = &learning->learner;
    dc_model model = {0};
    DC_TRY(dc_model_load(learning, description, &model));
    DC_TRY(dc_learning_open(learning, job->invocation->input[1]));
    DC_TRY(dc_check_same_columns(job, learner->table, dc_model_columns(&model), model.names,
                                 "the model"));
    const int layers =
        dc_job_has(job, &opt_reconstruct) ? model.network.layers : model.network.bottleneck;
    DC_TRY(dc_learning_prepare(learning, 2 * (double)learner->table->rows *
                                             (double)dc_model_weights(&model)));
    const dc_shape shape = {2, {learner->table->rows, model.network.width[layers]}};
    const dc_strips strips = dc_plan_projection(learner, &model, layers);
    dc_result_shape(job, &shape);
    learning->arrays.captions = dc_learning_captions(learning, &model);
    if (dc_job_has(job, &opt_reconstruct))
        learning->arrays.captions.names =
            learner->table->names ? learner->table->names : model.names;
    DC_TRY(dc_learning_begin(learning, strips, strips.need, &shape));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_project(learner, &model, layers, &learning->arrays.sink));
    DC_TRY(dc_arrays_end(&learning->arrays, (double)learner->table->rows, "rows/s"));
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_job_report_check(
            job, dc_verify_projection(learner, &model, layers, &learning->arrays.result)));
    return DC_OK;
}

/* A fitted formula is a map over the table, with the parameters as its named numbers. */
static dc_status apply_formula(dc_job *job, json_t *description) {
    dc_named named[DC_MOST_FITTED_NUMBERS];
    const dc_precision precision = DC_DOUBLE;
    dc_map_request request = {.named = named,
                              .table = job->invocation->input[1],
                              .precision = &precision,
                              .missing = dc_text_at(description, "table.missing"),
                              .units = dc_json_at(description, "table.units"),
                              .name = "loss"};
    const dc_option *unused =
        dc_job_first_given(job, DC_OPTIONS(&opt_reconstruct, &dc_opt_drop_missing));
    if (unused)
        return dc_refuse(&job->team->error, "--%s does not apply to a fitted formula",
                         unused->name);
    DC_TRY(dc_description_read_formula(job, description, &request.formula, named,
                                       &request.named_count));
    return dc_run_mapping(job, request);
}

static dc_status project_any(dc_learning *learning) {
    dc_job *job = learning->job;
    DC_TRY(dc_arrays_check_line(job));
    json_auto_t *description = dc_description_load(job->team, job->invocation->input[0]);
    if (!description)
        return job->team->error.status;
    const char *kind = dc_text_at(description, "kind");
    if (!strcmp(kind, "fit"))
        return apply_formula(job, description);
    const bool clusters = !strcmp(kind, "kmeans"), classes = !strcmp(kind, "svm");
    if ((clusters || classes) && dc_job_has(job, &opt_reconstruct))
        return dc_refuse(&job->team->error, "--reconstruct does not apply to a model of %s", kind);
    dc_path rows = {""};
    DC_TRY(check_outputs(job, &rows));
    DC_TRY((clusters  ? dc_project_clusters
            : classes ? dc_project_classes
                      : project)(learning, description));
    return *rows.text && !dc_job_has(job, &dc_opt_dry_run)
               ? dc_complete_save(job->team, &learning->arrays.complete, rows.text)
               : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, project_any);
}

const dc_command dc_project_command = {
    .name = "project",
    .usage = "MODEL X -o FILE",
    .summary = "apply a saved model to new rows",
    .details = DC_TABLE_INPUTS
    "\nMODEL is the folder of pca, nlpca, kmeans, svm or fit, and X must have its columns.",
    .examples = {"distcompute project model data.csv -o scores.csv",
                 "distcompute project model data.csv --reconstruct -o smooth.npy"},
    .inputs = 2,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_reconstruct, &dc_opt_drop_missing,
                                  DC_ARRAY_OPTIONS),
    .needs_output = true,
    .side_output = list_of_rows,
    .check_line = dc_arrays_check_line,
    .run = run,
};
