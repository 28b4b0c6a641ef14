#include "learn/kmeans.h"

#include "learn/commands/resident.h"

static DC_DEFINE_OPTION(opt_clusters, "Learning", "clusters", DC_INTEGER, "K", "how many to find",
                        .least = 1, .most = 1 << 20);
static DC_DEFINE_OPTION(
    opt_restarts, "Learning", "restarts", DC_INTEGER, "N",
    "how many starts to keep the best of; by default 10, or fewer for large jobs", .least = 1,
    .most = 1000000);
static DC_DEFINE_OPTION(opt_iterations, "Learning", "iterations", DC_INTEGER, "N",
                        "the most passes over the rows in each of those", "300", .least = 1,
                        .most = 1000000000);

/* By default, the starts together take about so many operations for one pass each. */
#define RESTART_OPERATIONS 2e10

enum { USUAL_RESTARTS = 10, USUAL_PASSES = 50, MOST_LISTED = 100 };

typedef struct {
    dc_kmeans kmeans;
    dc_scaling scaling;
    dc_excerpt_rows excerpt;
    int64_t *excerpt_labels;
} clustering;

static dc_memory_need need_on(const void *problem, int ranks) {
    const dc_kmeans *kmeans = problem;
    const dc_samples x = dc_samples_share(kmeans->learner->table, kmeans->x.precision, ranks, 0);
    return dc_kmeans_need(kmeans, &x);
}

static dc_status check_line(dc_job *job) {
    return dc_job_has(job, &opt_clusters)
               ? DC_OK
               : dc_refuse(&job->team->error, "kmeans needs --clusters K");
}

static dc_status check_size(const dc_kmeans *kmeans) {
    const dc_array *table = kmeans->learner->table;
    if (kmeans->clusters <= table->rows)
        return DC_OK;
    return dc_refuse(&kmeans->learner->team->error,
                     "--clusters asks for %" PRId64 ", and %s has only %" PRId64 " row%s",
                     kmeans->clusters, table->name, table->rows, table->rows == 1 ? "" : "s");
}

static dc_status plan(dc_learning *learning, dc_kmeans *kmeans) {
    dc_job *job = learning->job;
    DC_TRY(check_line(job));
    DC_TRY(dc_learning_open(learning, job->invocation->input[0]));
    DC_TRY(check_size(kmeans));
    DC_TRY(dc_resident_claim(
        learning, &kmeans->iteration.checkpointer,
        DC_RESIDENT_FILES("model.json|labels.csv|@(labels|centres|mean|scale).npy")));
    const dc_array *table = learning->learner.table;
    const double pass =
        (double)table->rows * (double)(kmeans->clusters + 16) * (double)(table->columns + 8);
    if (!kmeans->restarts)
        kmeans->restarts = (int64_t)fmax(1, fmin(USUAL_RESTARTS, RESTART_OPERATIONS / pass));
    dc_json_set_integer(job->options, opt_restarts.name, kmeans->restarts);
    DC_TRY(dc_learning_prepare(learning, pass * USUAL_PASSES * (double)kmeans->restarts));
    DC_TRY(check_size(kmeans));
    table = learning->learner.table;
    dc_result_shape(job, &table->shape);
    kmeans->x =
        dc_samples_share(table, dc_job_has(job, &dc_opt_standardize) ? DC_DOUBLE : table->precision,
                         job->team->size, job->team->rank);
    dc_resident_fix_options(job, &kmeans->iteration,
                            DC_OPTIONS(&opt_clusters, &dc_opt_seed, &dc_opt_standardize));
    return dc_resident_begin(learning, need_on, kmeans,
                             DC_DOUBLES(table->rows) + 4 * DC_DOUBLES(dc_kmeans_state(kmeans)));
}

static void warn(const dc_kmeans *kmeans) {
    dc_team *team = kmeans->learner->team;
    int64_t empty = 0;
    for (int64_t cluster = 0; cluster < kmeans->clusters; cluster++)
        empty += !kmeans->sizes[cluster];
    if (empty)
        dc_team_say(team, DC_WARNING, "only %" PRId64 " of the %" PRId64 " clusters have rows%s",
                    kmeans->clusters - empty, kmeans->clusters,
                    kmeans->inertia == 0 ? ", since no more rows differ" : "");
    if (!kmeans->converged)
        dc_team_say(team, DC_WARNING,
                    "the centres still moved after %" PRId64
                    " passes; more --iterations would lower the inertia",
                    kmeans->iterations);
}

static void draw_clusters(FILE *page, const void *context) {
    const clustering *all = context;
    dc_draw_scatter(page, (dc_scatter){"Evenly spaced rows, by cluster", all->excerpt.values,
                                       all->excerpt.count, all->excerpt.columns,
                                       all->excerpt_labels, all->kmeans.clusters});
}

static void list_clusters(FILE *page, const void *context) {
    enum { MOST_COLUMNS = 8 };
    const dc_kmeans *kmeans = &((const clustering *)context)->kmeans;
    const int64_t shown = dc_min(MOST_COLUMNS, kmeans->x.columns);
    dc_page_element(page, "h2", NULL, "Centres");
    fputs("<div class=\"table\"><table><tr><th>cluster</th><th>rows</th>", page);
    for (int64_t k = 0; k < shown; k++)
        dc_page_element(page, "th", NULL, dc_say_column(kmeans->learner->table->names, k).text);
    for (int64_t cluster = 0; cluster < dc_min(MOST_LISTED, kmeans->clusters); cluster++) {
        fprintf(page, "</tr>\n<tr><td>%" PRId64 "</td><td>%" PRId64 "</td>", cluster,
                kmeans->sizes[cluster]);
        for (int64_t k = 0; k < shown; k++)
            fprintf(page, "<td>%.5g</td>", kmeans->centres[cluster * kmeans->x.columns + k]);
    }
    fputs("</tr></table></div>\n", page);
    if (kmeans->clusters > MOST_LISTED || shown < kmeans->x.columns)
        dc_page_element(page, "p", "aside", "centres.npy has the rest.");
}

static dc_status save(dc_learning *learning, clustering *all) {
    dc_team *team = learning->job->team;
    dc_kmeans *kmeans = &all->kmeans;
    const dc_samples *x = &kmeans->x;
    int64_t *labels = dc_arena_alloc(&learning->arena, x->own.count, sizeof *labels, &team->error);
    DC_TRY(dc_samples_excerpt(&learning->learner, x, &all->excerpt));
    all->excerpt_labels =
        dc_arena_alloc(&learning->arena, all->excerpt.count, sizeof(int64_t), &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t row = 0; row < x->own.count; row++)
        labels[row] = kmeans->labels[row].row;
    for (int64_t i = 0; i < all->excerpt.count; i++)
        all->excerpt_labels[i] = dc_range_holds(x->own, all->excerpt.rows[i])
                                     ? labels[all->excerpt.rows[i] - x->own.first]
                                     : 0;
    dc_team_allgather_in_place(team, all->excerpt_labels, DC_DOUBLES(all->excerpt.count));
    DC_TRY(dc_resident_open_folder(learning));
    DC_TRY(dc_resident_save_rows(
        learning, (dc_row_result){"labels", {1, {x->rows}}, x->own, labels, true, "cluster"}));
    for (int64_t i = 0; i < kmeans->clusters * x->columns; i++)
        kmeans->centres[i] = kmeans->centres[i] * all->scaling.scale[i % x->columns] +
                             all->scaling.mean[i % x->columns];
    const dc_model_part parts[] = {
        DC_SCALING_PARTS(&all->scaling, x->columns),
        {"centres.npy", &kmeans->centres, {2, {kmeans->clusters, x->columns}}}};
    DC_TRY(dc_save_model_parts(learning, "kmeans",
                               json_pack("{s:I}", "clusters", (json_int_t)kmeans->clusters), parts,
                               DC_COUNT(parts)));
    char lead[PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "The %" PRId64 " rows of %s in %" PRId64
              " clusters. Their squared distances from their centres add up to %.6g.",
              x->rows, learning->learner.table->name, kmeans->clusters, kmeans->inertia);
    return dc_learning_report(
        learning, (dc_model_page){"Clusters", lead, NULL, draw_clusters, all, list_clusters});
}

static dc_status cluster(dc_learning *learning) {
    dc_job *job = learning->job;
    clustering all = {{&learning->learner, dc_job_integer(job, &opt_clusters),
                       dc_job_integer(job, &opt_restarts), dc_job_integer(job, &opt_iterations),
                       (uint64_t)dc_job_integer(job, &dc_opt_seed)}};
    dc_kmeans *kmeans = &all.kmeans;
    DC_TRY(plan(learning, kmeans));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_samples_read(&learning->learner, learning->learner.table, &kmeans->x));
    dc_iteration_fix_rows(&kmeans->iteration, learning->learner.table->name, &kmeans->x);
    DC_TRY(dc_resident_scale(learning, &kmeans->x, NULL, false, &all.scaling));
    DC_TRY(dc_resident_start_work(learning, true));
    DC_TRY(dc_resident_report_run(job, &kmeans->iteration, dc_kmeans_fit(kmeans)));
    dc_resident_end_work(learning, (double)kmeans->x.rows * (double)kmeans->passes, "rows/s");
    dc_json_set_real(job->result, "inertia", kmeans->inertia);
    if (kmeans->passes)
        json_object_set_new(
            job->sections, "kmeans",
            json_pack("{s:f}", "pass_seconds", kmeans->pass_seconds / (double)kmeans->passes));
    warn(kmeans);
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_job_report_check(job, dc_verify_kmeans(kmeans, true)));
    return job->folder.path ? save(learning, &all) : DC_OK;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, cluster);
}

const dc_command dc_kmeans_command = {
    .name = "kmeans",
    .usage = "X --clusters K [-o DIR]",
    .summary = "sort a table's rows into clusters around their means",
    .details = DC_TABLE_INPUTS,
    .examples = {"distcompute kmeans random:10000x4 --clusters 8 --verify",
                 "distcompute kmeans data.csv --clusters 3 --standardize -o model"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_clusters, &dc_opt_standardize, &opt_restarts,
                                  &opt_iterations, DC_LONG_RUN_OPTIONS, &dc_opt_drop_missing,
                                  DC_ARRAY_OPTIONS),
    .scaling = {.power = 1,
                .sizes = 2,
                .output = "run",
                .answer = "run/centres.npy",
                .pinned = &opt_restarts},
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
};
