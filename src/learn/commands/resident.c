#include "learn/commands/resident.h"

#include "mpi/agree.h"

/* Estimated bytes of the page, the record and the files' headers. */
enum { SMALL_FILES_BYTES = 1 << 19 };

dc_status dc_resident_claim(dc_learning *learning, dc_checkpointer *checkpointer,
                            const char *files) {
    dc_run_folder kind = {.family = learning->job->invocation->command->name,
                          .family_writes = files};
    dc_append(kind.writes, sizeof kind.writes, "%s", files);
    return dc_job_claim_folder(learning->job, checkpointer ? checkpointer : &(dc_checkpointer){0},
                               &kind);
}

dc_status dc_resident_begin(dc_learning *learning, dc_need_function need, const void *problem,
                            int64_t written) {
    dc_job *job = learning->job;
    DC_TRY(dc_job_check_memory(job, need, problem));
    dc_job_plan(job, "bytes_to_write", written);
    if (job->folder.path)
        DC_TRY(dc_run_folder_plan(job->team, &job->folder,
                                  (dc_folder_plan){{written + SMALL_FILES_BYTES, written / 4}}));
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    for (int i = learning->arrays.complete.table.part_count > 0;
         i < DC_MOST_INPUTS && !dc_job_has(job, &dc_opt_dry_run); i++)
        DC_TRY(dc_array_prepare(job->team, &learning->arrays.input[i]));
    return DC_OK;
}

dc_status dc_resident_start_work(dc_learning *learning, bool multiplies) {
    dc_job *job = learning->job;
    dc_profile_enter(&job->team->profile, DC_PHASE_START);
    if (multiplies)
        job->device.backend->start_blas(&job->device, DC_OPENMP_THREADS);
    dc_profile_enter(&job->team->profile, DC_PHASE_COMPUTE);
    learning->arrays.started = dc_now();
    return dc_agree_on_device(job->team, &job->device);
}

void dc_resident_end_work(dc_learning *learning, double work, const char *rate_unit) {
    dc_job *job = learning->job;
    job->work_seconds = dc_now() - learning->arrays.started;
    job->work = work;
    job->rate_unit = rate_unit;
    dc_profile_enter(&job->team->profile,
                     dc_job_has(job, &dc_opt_verify) ? DC_PHASE_VERIFY : DC_PHASE_WRITE);
}

static dc_status warn_of_columns(dc_learning *learning, const dc_samples *samples,
                                 const int64_t *places) {
    dc_excerpt_rows excerpt;
    double *variances = dc_learner_reals(&learning->learner, samples->columns);
    DC_TRY(dc_samples_excerpt(&learning->learner, samples, &excerpt));
    for (int64_t k = 0; k < samples->columns; k++) {
        double mean = 0;
        for (int64_t i = 0; i < excerpt.count; i++)
            mean += (excerpt.values[i * samples->columns + k] - mean) / (double)(i + 1);
        for (int64_t i = 0; i < excerpt.count; i++)
            variances[k] += pow(excerpt.values[i * samples->columns + k] - mean, 2);
    }
    dc_learning_warn_of_one_column(learning, variances);
    for (int64_t k = 0; k < samples->columns && excerpt.count > 8; k++) {
        bool counts = true;
        for (int64_t i = 1; i < excerpt.count; i++)
            counts &= excerpt.values[i * samples->columns + k] - excerpt.values[k] ==
                      (double)(places ? places[excerpt.rows[i]] - *places : excerpt.rows[i]);
        if (counts && samples->columns > 1)
            dc_team_say(learning->job->team, DC_WARNING,
                        "%s: column %s only counts the rows; if it is an id, leave it out with "
                        "--exclude-columns",
                        learning->learner.table->name,
                        dc_say_column(learning->learner.table->names, k).text);
    }
    return DC_OK;
}

dc_status dc_resident_scale(dc_learning *learning, const dc_samples *samples, const int64_t *places,
                            bool centre, dc_scaling *scaling) {
    const dc_learner *learner = &learning->learner;
    const bool standardize = dc_job_has(learning->job, &dc_opt_standardize);
    DC_TRY(warn_of_columns(learning, samples, places));
    if (standardize || centre) {
        DC_TRY(dc_samples_scaling(learner, samples, standardize, scaling));
        dc_samples_scale(samples, *scaling);
        return DC_OK;
    }
    *scaling = (dc_scaling){dc_learner_reals(learner, samples->columns),
                            dc_learner_reals(learner, samples->columns)};
    for (int64_t k = 0; scaling->scale && k < samples->columns; k++)
        scaling->scale[k] = 1;
    return dc_team_agree(learner->team);
}

void dc_resident_fix_options(dc_job *job, dc_iteration *iteration, dc_option_list options) {
    for (; *options; options++) {
        const char *name =
            dc_arena_format(&job->arena, &job->team->error, "--%s", (*options)->name);
        const char *text = (*options)->kind == DC_FLAG ? dc_job_has(job, *options) ? "yes" : "no"
                                                       : dc_job_text(job, *options);
        if (!name || !text)
            dc_state_fix_text(&iteration->checkpointer.state, name ? name : "", "");
        else if ((*options)->kind == DC_REAL || (*options)->kind == DC_POSITIVE)
            dc_state_fix_real(&iteration->checkpointer.state, name, dc_job_real(job, *options));
        else
            dc_state_fix_text(&iteration->checkpointer.state, name, text);
    }
}

dc_status dc_resident_report_run(dc_job *job, const dc_iteration *iteration, dc_status status) {
    dc_job_report_checkpointer(job, &iteration->checkpointer);
    dc_json_set_integer(job->result, "iterations", iteration->checkpointer.state.bookmark.step);
    job->work_seconds = iteration->seconds;
    return status;
}

dc_status dc_resident_open_folder(dc_learning *learning) {
    dc_job *job = learning->job;
    dc_profile_enter(&job->team->profile, DC_PHASE_WRITE);
    if (!job->folder.began) {
        DC_TRY(dc_run_folder_create(job->team, &job->folder));
        DC_TRY(dc_run_folder_clear(job->team, &job->folder));
    }
    return dc_job_has(job, &dc_opt_drop_missing)
               ? dc_complete_save(job->team, &learning->arrays.complete,
                                  dc_run_file(&job->folder, "rows.npy").text)
               : DC_OK;
}

static dc_status save_as(dc_team *team, const char *path, const dc_row_result *result,
                         dc_captions captions) {
    dc_array_sink sink = {0};
    if (!(result->integers ? dc_sink_create_integers(team, &sink, path, result->shape)
                           : dc_sink_create(team, &sink, path, result->shape, DC_DOUBLE))) {
        sink.captions = captions;
        dc_sink_write(&sink, (dc_rectangle){result->own, {0, dc_shape_columns(&result->shape)}},
                      result->values, &team->error);
    }
    return dc_sink_finish(team, &sink);
}

dc_status dc_resident_save_rows(dc_learning *learning, dc_row_result result) {
    dc_job *job = learning->job;
    DC_TRY(save_as(job->team, dc_run_file(&job->folder, "%s.npy", result.stem).text, &result,
                   (dc_captions){0}));
    dc_captions captions = dc_learning_captions(learning, NULL);
    const dc_word name = dc_word_printf("%s\n", result.column ? result.column : "");
    captions.stem = result.column;
    captions.names = result.shape.dimensions == 1 ? name.text : NULL;
    if (!result.column || !dc_has_labels(&captions) ||
        dc_shape_bytes(&result.shape, 1) > DC_MOST_CSV_SCORES)
        return DC_OK;
    return save_as(job->team, dc_run_file(&job->folder, "%s.csv", result.stem).text, &result,
                   captions);
}
