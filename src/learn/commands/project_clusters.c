#include "learn/commands/description.h"
#include "learn/commands/project_labels.h"
#include "learn/commands/resident.h"
#include "learn/kmeans.h"

static dc_status load(dc_learning *learning, json_t *description, dc_kmeans *kmeans,
                      dc_scaling *scaling) {
    dc_job *job = learning->job;
    int64_t columns = 0;
    const char *names = NULL;
    kmeans->clusters = json_integer_value(json_object_get(description, "clusters"));
    if (!dc_load_model_columns(learning, description, &columns, &names) && kmeans->clusters < 1)
        dc_refuse_damage(&job->team->error, dc_description_path(job).text, "it has no clusters");
    const dc_model_part parts[] = {
        DC_SCALING_PARTS(scaling, columns),
        {"centres.npy", &kmeans->centres, {2, {kmeans->clusters, columns}}}};
    DC_TRY(dc_load_model_parts(learning, description, parts, DC_COUNT(parts)));
    DC_TRY(dc_learning_open(learning, job->invocation->input[1]));
    return dc_check_same_columns(job, learning->learner.table, columns, names, "the model");
}

static dc_memory_need need_on(const void *problem, int ranks) {
    const dc_kmeans *kmeans = problem;
    const dc_samples x = dc_samples_share(kmeans->learner->table, DC_DOUBLE, ranks, 0);
    dc_memory_need need = dc_nearest_need(&x, kmeans->clusters, 1, kmeans->learner->budget.gpu);
    need.host += DC_DOUBLES(x.own.count * (x.columns + 3));
    return need;
}

dc_status dc_project_clusters(dc_learning *learning, json_t *description) {
    dc_job *job = learning->job;
    dc_team *team = job->team;
    const dc_learner *learner = &learning->learner;
    dc_kmeans kmeans = {learner};
    dc_scaling scaling = {0};
    DC_TRY(load(learning, description, &kmeans, &scaling));
    DC_TRY(dc_learning_prepare(learning, (double)learner->table->rows *
                                             (double)(kmeans.clusters * learner->table->columns)));
    const dc_shape shape = {1, {learner->table->rows}};
    dc_result_shape(job, &shape);
    learning->arrays.captions = dc_learning_captions(learning, NULL);
    learning->arrays.captions.names =
        dc_has_labels(&learning->arrays.captions) ? "cluster\n" : NULL;
    DC_TRY(dc_job_check_memory(job, need_on, &kmeans));
    DC_TRY(dc_arrays_begin(&learning->arrays, (dc_array_plan){need_on(&kmeans, team->size),
                                                              .shape = &shape, DC_DOUBLE, true}));
    if (dc_job_has(job, &dc_opt_dry_run) || !learner->table->rows)
        return DC_OK;
    dc_samples *x = &kmeans.x;
    *x = dc_samples_share(learner->table, DC_DOUBLE, team->size, team->rank);
    const dc_samples centres = {
        kmeans.centres, DC_DOUBLE, kmeans.clusters, x->columns, {0, kmeans.clusters}};
    kmeans.labels =
        dc_arena_alloc(learner->arena, x->own.count, sizeof(dc_neighbour), &team->error);
    int64_t *labels = dc_arena_alloc(learner->arena, x->own.count, sizeof *labels, &team->error);
    DC_TRY(dc_samples_read(learner, learner->table, x));
    dc_samples_scale(x, scaling);
    dc_samples_scale(&centres, scaling);
    DC_TRY(dc_resident_start_work(learning, true));
    DC_TRY(dc_nearest_create(&kmeans.nearest, learner, x, &centres, kmeans.clusters, 1));
    DC_TRY(dc_kmeans_label(&kmeans, kmeans.centres, kmeans.clusters, &kmeans.inertia));
    dc_json_set_real(job->result, "inertia", kmeans.inertia);
    for (int64_t row = 0; row < x->own.count; row++)
        labels[row] = kmeans.labels[row].row;
    dc_sink_write(&learning->arrays.sink, (dc_rectangle){x->own, {0, 1}}, labels, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_resident_end_work(learning, (double)x->rows, "rows/s");
    return dc_job_has(job, &dc_opt_verify)
               ? dc_job_report_check(job, dc_verify_kmeans(&kmeans, false))
               : DC_OK;
}
