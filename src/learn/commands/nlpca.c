#include "base/checksum.h"
#include "learn/commands/learning.h"
#include "learn/training.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>

static DC_DEFINE_OPTION(opt_layers, "Learning", "layers", DC_TEXT, "LIST",
                        "the hidden layers' widths; the narrowest gives the scores", "10,1,10");
static DC_DEFINE_OPTION(opt_restarts, "Learning", "restarts", DC_INTEGER, "N",
                        "how often to train from fresh weights; the best is kept", "3", .least = 1,
                        .most = 1000000);
static DC_DEFINE_OPTION(opt_iterations, "Learning", "iterations", DC_INTEGER, "N",
                        "the most passes over the rows in each of those", "2000", .least = 1,
                        .most = 1000000000);

/* The search takes 1,400 bytes for each. */
enum { MOST_PARAMETERS = 20000000 };

static dc_status parse_layers(const char *list, dc_network *network, dc_error *error) {
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    int count = 0;
    bool valid = true;
    for (dc_span item; valid && dc_tokens_next(&items, &item);) {
        uint64_t width;
        valid = count + 1 < DC_MOST_LAYERS && dc_token_unsigned(item, 0, &width) && width >= 1 &&
                width <= DC_PCA_SMALLER_SIDE;
        if (valid)
            network->width[++count] = (int)width;
    }
    if (valid && count && dc_network_complete(network, count, 1))
        return DC_OK;
    return dc_refuse(error,
                     "--layers must list up to %d widths from 1 to %d, one of them narrower than "
                     "all the others, as in 10,1,10; not '%s'",
                     DC_MOST_LAYERS - 1, DC_PCA_SMALLER_SIDE, dc_excerpt(list).text);
}

static dc_memory_need need_on(const void *problem, int ranks) {
    const dc_training *training = problem;
    const dc_learner *learner = training->learner;
    const int64_t kept = dc_autoencoder_bytes(learner->table, &training->model.network, ranks);
    const int64_t search = 2 * dc_training_bytes(&training->model);
    return learner->budget.gpu ? (dc_memory_need){search, kept} : (dc_memory_need){search + kept};
}

static void fix_settings(dc_job *job, dc_training *training) {
    dc_state *state = &training->checkpointer.state;
    const dc_network *network = &training->model.network;
    dc_state_fix_data(state, "--layers", dc_job_text(job, &opt_layers),
                      dc_hash(network->width + 1, (network->layers - 1) * (int64_t)sizeof(int), 0));
    dc_state_fix_text(state, "--seed", dc_job_text(job, &dc_opt_seed));
    dc_state_fix_text(state, "--standardize", training->pca.standardize ? "yes" : "no");
}

static dc_status check_line(dc_job *job) {
    return parse_layers(dc_job_text(job, &opt_layers), &(dc_network){0}, &job->team->error);
}

static dc_status plan(dc_learning *learning, dc_training *training) {
    dc_job *job = learning->job;
    const dc_learner *learner = &learning->learner;
    dc_network *network = &training->model.network;
    DC_TRY(parse_layers(dc_job_text(job, &opt_layers), network, &job->team->error));
    DC_TRY(dc_learning_open(learning, job->invocation->input[0]));
    dc_network_complete(network, network->layers - 1, (int)learner->table->columns);
    training->pca = (dc_pca){dc_model_scores(&training->model),
                             .standardize = dc_job_has(job, &dc_opt_standardize)};
    DC_TRY(dc_learning_check_size(learning, training->pca.components, "--layers"));
    const int64_t parameters = dc_model_weights(&training->model);
    if (parameters > MOST_PARAMETERS)
        return dc_refuse(&job->team->error,
                         "the network has %" PRId64
                         " weights, and the limit is %d; use narrower --layers",
                         parameters, MOST_PARAMETERS);
    DC_TRY(dc_learning_claim(learning, &training->checkpointer, "weights"));
    fix_settings(job, training);
    DC_TRY(dc_learning_prepare(learning, 6 * (double)learner->table->rows * (double)parameters *
                                             (double)(training->starts * training->iterations)));
    /* Again, since --drop-missing may have removed rows. */
    DC_TRY(dc_learning_check_size(learning, training->pca.components, "--layers"));
    dc_result_shape(job, &learner->table->shape);
    dc_job_plan(job, "weights", parameters);
    DC_TRY(dc_job_check_memory(job, need_on, training));
    DC_TRY(dc_learning_plan_folder(learning, &training->model));
    const dc_memory_need loading = dc_plan_autoencoder(learner, network).need;
    return dc_learning_begin(learning, dc_plan_pca(learner, &training->pca), loading, NULL);
}

static void draw_errors(FILE *page, const void *context) {
    const dc_training *training = context;
    dc_draw_bars(page, &(dc_chart){"Mean squared error", {"model"}, {"in the table's units"}},
                 &(dc_bars){2, 1, (const char *const[]){"linear PCA", "network"},
                            (const char *const[]){"error"},
                            (const double[]){training->linear_error, training->error}});
}

static dc_status save(dc_learning *learning, const dc_training *training) {
    char lead[PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "On %s, a bottleneck of %" PRId64
              " leaves a mean squared error of %.4g. Linear PCA of that width leaves %.4g.",
              learning->learner.table->name, training->pca.components, training->error,
              training->linear_error);
    DC_TRY(dc_model_save(learning, &training->model));
    return dc_learning_report(learning, (dc_model_page){"Nonlinear principal components", lead,
                                                        &training->model, draw_errors, training});
}

static dc_status train(dc_learning *learning) {
    dc_job *job = learning->job;
    const dc_learner *learner = &learning->learner;
    dc_training training = {learner, dc_job_integer(job, &opt_restarts),
                            dc_job_integer(job, &opt_iterations),
                            (uint64_t)dc_job_integer(job, &dc_opt_seed)};
    DC_TRY(plan(learning, &training));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_pca_fit(learner, &training.pca));
    dc_learning_warn_of_one_column(learning, training.pca.column_variances);
    const dc_device_mark mark = dc_device_now(&job->device);
    const dc_status status = dc_train(&training);
    const int64_t passes = training.checkpointer.state.bookmark.step;
    dc_job_report_checkpointer(job, &training.checkpointer);
    dc_json_set_integer(job->result, "iterations", passes);
    job->work_seconds = training.seconds;
    DC_TRY(status);
    dc_json_set_real(job->result, "mse", training.error);
    dc_json_set_real(job->result, "linear_mse", training.linear_error);
    dc_array_check check = {0};
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_verify_autoencoder(&training.coder, &check));
    dc_device_release(&job->device, mark); /* the scores' strips need the rows' room */
    DC_TRY(dc_learning_score(learning, &training.model));
    const double new_passes = (double)(passes - training.checkpointer.first_step);
    DC_TRY(dc_arrays_end(&learning->arrays, (double)learner->table->rows * new_passes, "rows/s"));
    job->work_seconds = training.seconds;
    if (dc_job_has(job, &dc_opt_verify)) {
        const dc_array_check scores = dc_verify_projection(
            learner, &training.model, training.model.network.bottleneck, &learning->arrays.result);
        check.samples = scores.samples;
        dc_check_include(&check, scores.largest);
        DC_TRY(dc_job_report_check(job, check));
    }
    return job->folder.path ? save(learning, &training) : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, train);
}

const dc_command dc_nlpca_command = {
    .name = "nlpca",
    .usage = "X -o DIR",
    .summary = "find nonlinear components, by training a network with a bottleneck",
    .details = DC_TABLE_INPUTS,
    .examples = {"distcompute nlpca data.csv --layers 16,2,16 --standardize -o model"},
    .inputs = 1,
    .options =
        DC_COMMAND_OPTIONS(&dc_opt_output, DC_LONG_RUN_OPTIONS, &dc_opt_standardize, &opt_layers,
                           &opt_restarts, &opt_iterations, &dc_opt_drop_missing, DC_ARRAY_OPTIONS),
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
};
