#include "arrays/commands/arrays.h"

#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define FILTER_BYTES (16 * DC_MIB)

DC_DEFINE_OPTION(dc_opt_no_names, DC_TEXT_SECTION, "no-names", DC_FLAG, NULL,
                 "write text without names and labels; add goes by position");

dc_status dc_arrays_finish(dc_arrays *arrays) {
    dc_team *team = arrays->job->team;
    dc_array_close(team, &arrays->result);
    dc_sink_finish(team, &arrays->sink);
    dc_complete_close(team, &arrays->complete);
    for (int i = 0; i < DC_MOST_INPUTS; i++)
        dc_array_close(team, &arrays->input[i]);
    return team->error.status;
}

dc_status dc_run_on_arrays(dc_job *job, dc_status (*command)(dc_arrays *arrays)) {
    dc_arrays arrays = {.job = job};
    command(&arrays);
    return dc_arrays_finish(&arrays);
}

dc_status dc_arrays_check_line(dc_job *job) {
    const char *output = dc_job_text(job, &dc_opt_output);
    return output ? dc_sink_check_name(output, &job->team->error) : DC_OK;
}

static dc_status open_input(dc_arrays *arrays, int input, const char *columns) {
    dc_job *job = arrays->job;
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    dc_array_request request = dc_job_array_request(job, job->invocation->input[input]);
    request.seed += (uint64_t)input << 63; /* two generated inputs must not be the same */
    request.beside = dc_job_text(job, &dc_opt_output);
    request.columns = columns;
    request.text.gaps = arrays->gaps;
    request.skips_words = arrays->skips_words;
    return dc_array_open(job->team, &arrays->input[input], request);
}

dc_status dc_arrays_open(dc_arrays *arrays, int input) {
    dc_job *job = arrays->job;
    if (dc_job_has(job, &dc_opt_output) && !input) {
        DC_TRY(dc_arrays_check_line(job));
        DC_TRY(dc_job_check_output(job));
    }
    DC_TRY(open_input(arrays, input, dc_job_text(job, &dc_opt_columns)));
    const char *names[DC_MOST_LINE_INPUTS];
    if (input + 1 < dc_line_inputs(job->invocation, names))
        return DC_OK;
    return dc_job_apply_table_options(job, arrays->input, input + 1);
}

dc_status dc_arrays_reopen(dc_arrays *arrays, int input, const char *columns) {
    dc_array_close(arrays->job->team, &arrays->input[input]);
    return open_input(arrays, input, columns);
}

dc_status dc_arrays_prepare(dc_arrays *arrays, const dc_shape *output, const char *why_cpu) {
    dc_job *job = arrays->job;
    if (dc_job_has(job, &dc_opt_output))
        DC_TRY(dc_sink_check(dc_job_text(job, &dc_opt_output), output, &job->team->error));
    return dc_arrays_take_device(arrays, why_cpu);
}

dc_status dc_arrays_take_device(dc_arrays *arrays, const char *why_cpu) {
    dc_job *job = arrays->job;
    job->why_through_host = "an array's tiles pass through the host";
    DC_TRY(dc_job_take_device(job, why_cpu));
    /* All ranks must choose the same plan, even if their thread counts differ. */
    arrays->budget =
        (dc_budget){.ranks = job->team->size,
                    .threads = (int)dc_team_allreduce_integer(job->team, DC_MAX, job->threads),
                    .gpu = dc_job_on_gpu(job),
                    .hybrid = job->resources.device == DC_DEVICE_HYBRID,
                    .room = dc_job_room(job)};
    return DC_OK;
}

dc_status dc_arrays_drop_rows(dc_arrays *arrays, bool infinite_too) {
    dc_job *job = arrays->job;
    dc_array *source = arrays->input;
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    DC_TRY(dc_array_prepare(job->team, source));
    arrays->complete.drops_infinite = infinite_too;
    DC_TRY(dc_complete_copy(job->team, &arrays->complete, source,
                            dc_min(FILTER_BYTES, dc_job_room(job).host / 2)));
    dc_report_dropped_rows(job, source, source->rows - arrays->complete.table.rows);
    return DC_OK;
}

void dc_report_dropped_rows(dc_job *job, const dc_array *source, int64_t dropped) {
    if (dc_job_has(job, &dc_opt_drop_missing))
        dc_json_set_integer(job->result, "dropped_rows", dropped);
    if (dropped)
        dc_team_say(job->team, DC_WARNING,
                    "%s: left out %" PRId64 " of %" PRId64 " rows for their missing values",
                    source->name, dropped, source->rows);
}

json_t *dc_json_names(const char *names) {
    if (!names)
        return json_null();
    json_t *list = json_array();
    for (; *names; names = strchr(names, '\n') + 1) {
        char *name = strndup(names, strcspn(names, "\n"));
        json_array_append_new(list, dc_json_text(name ? name : ""));
        free(name);
    }
    return list;
}

void dc_result_shape(dc_job *job, const dc_shape *shape) {
    json_t *list = json_array();
    for (int axis = 0; axis < shape->dimensions; axis++)
        json_array_append_new(list, json_integer(shape->extent[axis]));
    json_object_set_new(job->result, "shape", list);
}

static dc_memory_need same_on_any_ranks(const void *need, int ranks) {
    return *(const dc_memory_need *)need;
}

dc_status dc_arrays_begin(dc_arrays *arrays, dc_array_plan plan) {
    dc_job *job = arrays->job;
    const int64_t values =
        plan.shape ? dc_size_product(dc_shape_rows(plan.shape), dc_shape_columns(plan.shape)) : 0;
    const int64_t written = dc_size_product(values, dc_real_bytes(plan.precision));
    dc_job_plan(job, "tiles_per_rank", plan.tiles);
    dc_job_plan(job, "tile_rows", plan.tile_rows);
    dc_job_plan(job, "tile_columns", plan.tile_columns);
    dc_job_plan(job, "bytes_to_read", plan.bytes_read);
    dc_job_plan(job, "bytes_to_write", written);
    DC_TRY(dc_job_check_memory(job, same_on_any_ranks, &plan.need));
    DC_TRY(dc_job_check_room(job, written));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    for (int i = 0; i < DC_MOST_INPUTS && !arrays->complete.table.part_count; i++)
        DC_TRY(dc_array_prepare(job->team, &arrays->input[i]));
    dc_profile_enter(&job->team->profile, DC_PHASE_WRITE);
    const char *path = dc_job_text(job, &dc_opt_output);
    if (plan.shape && plan.integers)
        DC_TRY(dc_sink_create_integers(job->team, &arrays->sink, path, *plan.shape));
    else if (plan.shape)
        DC_TRY(dc_sink_create(job->team, &arrays->sink, path, *plan.shape, plan.precision));
    if (!dc_job_has(job, &dc_opt_no_names))
        arrays->sink.captions = arrays->captions;
    arrays->started = dc_now();
    return DC_OK;
}

dc_status dc_arrays_end(dc_arrays *arrays, double amount, const char *rate_unit) {
    dc_job *job = arrays->job;
    dc_team *team = job->team;
    const dc_pipeline_tally *tally = &arrays->tally;
    job->work_seconds = dc_now() - arrays->started;
    job->work = amount;
    job->rate_unit = rate_unit;
    int64_t tiles[] = {arrays->budget.gpu ? tally->device_tiles : 0,
                       tally->device_tiles + tally->host_tiles};
    double seconds[] = {tally->copy_seconds, tally->hidden_seconds, tally->kernel_seconds};
    dc_team_allreduce_integers(team, DC_SUM, tiles, DC_COUNT(tiles));
    dc_team_allreduce_reals(team, DC_SUM, seconds, DC_COUNT(seconds));
    json_t *pipeline =
        json_pack("{s:I, s:I}", "tiles", (json_int_t)tiles[1], "gpu_tiles", (json_int_t)tiles[0]);
    if (arrays->budget.gpu) {
        dc_json_set_real(pipeline, "kernel_seconds", seconds[2]);
        dc_json_set_real(pipeline, "copy_seconds", seconds[0]);
        dc_json_set_real(pipeline, "copy_hidden", seconds[0] > 0 ? seconds[1] / seconds[0] : 0);
    }
    json_object_set_new(job->sections, "pipeline", pipeline);
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
    return arrays->sink.file.begun || arrays->sink.scratch.begun
               ? dc_sink_read_back(team, &arrays->sink, &arrays->result)
               : DC_OK;
}

dc_status dc_job_report_check(dc_job *job, dc_array_check check) {
    DC_TRY(job->team->error.status);
    bool passed = check.largest <= check.limit;
    json_object_set_new(job->sections, "verify",
                        json_pack("{s:b, s:I, s:o}", "passed", passed, "samples",
                                  (json_int_t)check.samples, "error_max",
                                  dc_json_real(check.largest)));
    if (isnan(check.largest))
        return dc_fail(
            &job->team->error,
            "--verify failed: the result holds NaN; if the input does too, leave out --verify");
    if (!passed)
        return dc_fail(&job->team->error,
                       "--verify failed: against a plain loop, the largest error is "
                       "%.2g, where %.2g is allowed",
                       check.largest, check.limit);
    return DC_OK;
}

dc_status dc_arrays_map(dc_arrays *arrays, const dc_map *map, dc_shape shape) {
    dc_job *job = arrays->job;
    dc_result_shape(job, &shape);
    DC_TRY(dc_arrays_prepare(arrays, &shape,
                             "one pass over the data costs less than copying it to a card"));
    dc_tiling tiling = dc_map_plan(map, arrays->budget);
    int64_t bytes = tiling.rows * tiling.columns * dc_real_bytes(map->precision),
            inputs = 1 + !!map->b.array;
    const dc_memory_need need = dc_pipeline_need(&tiling.pipeline, arrays->budget.gpu);
    const dc_array_plan plan = {need,
                                dc_ceil_div(dc_tile_count(&tiling), job->team->size),
                                tiling.tile_rows,
                                tiling.tile_columns,
                                inputs * bytes,
                                &shape,
                                map->precision};
    DC_TRY(dc_arrays_begin(arrays, plan));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_map_run(job->team, &job->device, map, &tiling, &arrays->sink, &arrays->tally));
    DC_TRY(dc_arrays_end(arrays, (double)(inputs + 1) * (double)bytes, "bytes/s"));
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    return dc_job_report_check(job, dc_verify_map(job->team, map, &arrays->result));
}
