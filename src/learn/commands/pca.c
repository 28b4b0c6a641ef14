#include "learn/commands/learning.h"
#include "run/record.h"

#include <inttypes.h>

static DC_DEFINE_OPTION(opt_components, "Learning", "components", DC_INTEGER, "K",
                        "how many to keep; by default all, up to 50", .least = 1,
                        .most = INT64_MAX);
static DC_DEFINE_OPTION(opt_variance, "Learning", "variance", DC_POSITIVE, "SHARE",
                        "or the fewest that hold this share of the variance, as in 0.95");

enum { DEFAULT_COMPONENTS = 50, MOST_DRAWN = 200 };

static double ratio_of(const dc_pca *pca, int64_t component) {
    return pca->total > 0 ? pca->variances[component] / pca->total : 0;
}

static void draw_scree(FILE *page, const void *context) {
    const dc_pca *pca = context;
    const int count = (int)dc_min(pca->components, MOST_DRAWN);
    double number[MOST_DRAWN], each[MOST_DRAWN], sum[MOST_DRAWN];
    for (int k = 0; k < count; k++) {
        number[k] = k + 1;
        each[k] = 100 * ratio_of(pca, k);
        sum[k] = each[k] + (k ? sum[k - 1] : 0);
    }
    const dc_plot plots[] = {{"each", DC_MARK_LINE_AND_POINTS, count, number, each},
                             {"together", DC_MARK_LINE, count, number, sum}};
    const dc_axis across = {"component", .ticks = count < 10 ? number : NULL,
                            .tick_count = count < 10 ? count : 0};
    dc_draw_plots(page, &(dc_chart){"Scree plot", across, {"% of the variance", .from_zero = true}},
                  plots, DC_COUNT(plots));
}

static dc_status save(dc_learning *learning, const dc_pca *pca) {
    const dc_array *table = learning->learner.table;
    double held = 0;
    for (int64_t k = 0; k < pca->components; k++)
        held += ratio_of(pca, k);
    char lead[PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "%s has %" PRId64 " rows of %" PRId64 "%s columns. The %" PRId64
              " component%s %.1f%% of the variance.",
              table->name, table->rows, table->columns, pca->standardize ? " standardized" : "",
              pca->components, pca->components > 1 ? "s hold" : " holds", 100 * held);
    DC_TRY(dc_run_folder_clear(learning->job->team, &learning->job->folder));
    DC_TRY(dc_save_in_folder(learning->job, "variances.npy", pca->variances,
                             (dc_shape){1, {pca->components}}));
    DC_TRY(dc_model_save(learning, &pca->model));
    return dc_learning_report(
        learning, (dc_model_page){"Principal components", lead, &pca->model, draw_scree, pca});
}

static void report(dc_job *job, const dc_pca *pca) {
    json_t *variances = json_array(), *ratios = json_array();
    for (int64_t k = 0; k < pca->components; k++) {
        json_array_append_new(variances, dc_json_real(pca->variances[k]));
        json_array_append_new(ratios, dc_json_real(ratio_of(pca, k)));
    }
    json_object_set_new(job->result, "variances", variances);
    json_object_set_new(job->result, "variance_ratios", ratios);
}

static double operations(const dc_array *table) {
    return (double)table->rows * (double)table->columns *
           (double)dc_min(table->rows, table->columns);
}

static dc_status check_line(dc_job *job) {
    if (dc_job_has(job, &opt_components) && dc_job_has(job, &opt_variance))
        return dc_refuse(&job->team->error,
                         "--components and --variance both say how many to keep; give only one");
    if (dc_job_real(job, &opt_variance) > 1)
        return dc_refuse(&job->team->error,
                         "--variance is a share of at most 1, such as 0.95, not '%s'",
                         dc_job_text(job, &opt_variance));
    return DC_OK;
}

static dc_status plan(dc_learning *learning, dc_pca *pca) {
    dc_job *job = learning->job;
    const int64_t asked = dc_job_integer(job, &opt_components);
    *pca = (dc_pca){.share = dc_job_real(job, &opt_variance),
                    .standardize = dc_job_has(job, &dc_opt_standardize)};
    DC_TRY(check_line(job));
    DC_TRY(dc_learning_open(learning, job->invocation->input[0]));
    DC_TRY(dc_learning_check_size(learning, asked, "--components"));
    DC_TRY(dc_learning_claim(learning, &(dc_checkpointer){0}, "components|variances"));
    DC_TRY(dc_learning_prepare(learning, operations(learning->learner.table)));
    /* Again, since --drop-missing may have removed rows. */
    DC_TRY(dc_learning_check_size(learning, asked, "--components"));
    const dc_array *table = learning->learner.table;
    const int64_t side = dc_min(table->rows, table->columns);
    pca->components = asked ? asked : pca->share > 0 ? side : dc_min(side, DEFAULT_COMPONENTS);
    dc_result_shape(job, &table->shape);
    const dc_model least = {dc_linear_network(table->columns, pca->share > 0 ? 1 : pca->components),
                            true};
    DC_TRY(dc_learning_plan_folder(learning, &least));
    const dc_memory_need scoring = dc_plan_projection(&learning->learner, &least, 1).need;
    return dc_learning_begin(learning, dc_plan_pca(&learning->learner, pca), scoring, NULL);
}

static dc_status fit(dc_learning *learning) {
    dc_job *job = learning->job;
    const dc_learner *learner = &learning->learner;
    dc_pca pca;
    DC_TRY(plan(learning, &pca));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_pca_fit(learner, &pca));
    const dc_strips scoring = dc_plan_projection(learner, &pca.model, 1);
    DC_TRY(dc_strips_check(&scoring));
    dc_learning_warn_of_one_column(learning, pca.column_variances);
    report(job, &pca);
    DC_TRY(dc_learning_plan_folder(learning, &pca.model));
    /* The folder is created only now, so that a refused table leaves nothing behind. An earlier
     * model stays until this one's scores are written and checked. */
    if (job->folder.path)
        DC_TRY(dc_run_folder_create(job->team, &job->folder));
    if (job->folder.path && !job->folder.has_results)
        DC_TRY(dc_run_folder_clear(job->team, &job->folder));
    DC_TRY(dc_learning_score(learning, &pca.model));
    DC_TRY(dc_arrays_end(&learning->arrays, operations(learner->table), "FLOP/s"));
    if (dc_job_has(job, &dc_opt_verify)) {
        dc_array_check check =
            dc_verify_projection(learner, &pca.model, 1, &learning->arrays.result);
        DC_TRY(dc_verify_pca(learner, &pca, &check));
        DC_TRY(dc_job_report_check(job, check));
    }
    return job->folder.path ? save(learning, &pca) : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, fit);
}

const dc_command dc_pca_command = {
    .name = "pca",
    .usage = "X [-o DIR]",
    .summary = "find the principal components of a table's rows",
    .details = DC_TABLE_INPUTS,
    .examples = {"distcompute pca random:10000x20 --components 3 --verify",
                 "distcompute pca data.csv --standardize --variance 0.95 -o model"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_components, &opt_variance,
                                  &dc_opt_standardize, &dc_opt_drop_missing, DC_ARRAY_OPTIONS),
    .scaling = {.power = 1,
                .sizes = 2,
                .output = "run",
                .answer = "run/variances.npy",
                .likeness = DC_SAME_TO_ROUNDING},
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
};
