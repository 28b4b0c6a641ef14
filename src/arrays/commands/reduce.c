#include "arrays/commands/arrays.h"
#include "run/record.h"

static DC_DEFINE_OPTION(opt_axis, "Arrays", "axis", DC_INTEGER, "N",
                        "0 for a result for each column, 1 for each row", .most = 1);
static DC_DEFINE_OPTION(opt_stat, "Arrays", "stat", DC_TEXT, "LIST",
                        "those results: some of sum, mean, sd, min and max", "sum");

/* Estimates for --device auto: values a second on a core and between host and card, and the seconds
 * that a card takes to start. */
#define CORE_RATE 7e8
#define LINK_RATE 3e9
#define CARD_START 0.5

static dc_status parse_stats(const char *list, dc_reduce *reduce, dc_error *error) {
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    for (dc_span item; dc_tokens_next(&items, &item);) {
        dc_stat stat = 0;
        while (stat < DC_STATS && !dc_span_is(item, dc_stat_names[stat]))
            stat++;
        if (stat == DC_STATS || reduce->stat_count == DC_STATS)
            return dc_refuse(error, "--stat must list some of sum, mean, sd, min and max, not '%s'",
                             dc_excerpt(list).text);
        reduce->stats[reduce->stat_count++] = stat;
    }
    return DC_OK;
}

static dc_status read_options(dc_job *job, dc_reduce *reduce) {
    const bool along_axis = dc_job_has(job, &opt_axis);
    reduce->axis = along_axis ? (int)dc_job_integer(job, &opt_axis) : -1;
    if (along_axis != dc_job_has(job, &dc_opt_output) ||
        (!along_axis && dc_job_has(job, &opt_stat)))
        return dc_refuse(&job->team->error,
                         "--axis and -o go together, and --stat needs both; without them, "
                         "reduce prints all statistics of all values");
    return parse_stats(dc_job_text(job, &opt_stat), reduce, &job->team->error);
}

static dc_status check_line(dc_job *job) {
    DC_TRY(read_options(job, &(dc_reduce){0}));
    return dc_arrays_check_line(job);
}

static dc_status check_axis(const dc_reduce *reduce, dc_error *error) {
    const dc_array *array = reduce->array;
    if (array->shape.dimensions != 2)
        return dc_refuse(error, "%s has the shape %s, and --axis needs two dimensions", array->name,
                         dc_say_shape(&array->shape).text);
    for (int i = 0; i < reduce->stat_count; i++)
        if (!array->shape.extent[reduce->axis] && reduce->stats[i] >= DC_STAT_MIN)
            return dc_refuse(error, "%s has the shape %s, so there is no %s along axis %d",
                             array->name, dc_say_shape(&array->shape).text,
                             dc_stat_names[reduce->stats[i]], reduce->axis);
    return DC_OK;
}

static const char *why_cpu(dc_job *job, const dc_reduce *reduce) {
    double values = (double)reduce->array->rows * (double)reduce->array->columns;
    double on_cpu =
        values / (CORE_RATE * (double)dc_team_allreduce_integer(job->team, DC_SUM, job->threads));
    if (reduce->axis >= 0)
        return "statistics along an axis run there";
    return CARD_START + values / LINK_RATE / job->team->size < on_cpu
               ? NULL
               : "summing the data costs less than copying it to a card";
}

static dc_status reduce(dc_arrays *arrays) {
    dc_job *job = arrays->job;
    dc_team *team = job->team;
    const dc_array *array = &arrays->input[0];
    const bool along_axis = dc_job_has(job, &opt_axis);
    dc_reduce reduce = {array, .drops_nan = dc_job_has(job, &dc_opt_drop_missing)};
    arrays->gaps = DC_GAPS_AS_MISSING;
    DC_TRY(read_options(job, &reduce));
    DC_TRY(dc_arrays_open(arrays, 0));
    if (along_axis)
        DC_TRY(check_axis(&reduce, &team->error));
    if (reduce.axis == 0 && array->names && !dc_job_has(job, &dc_opt_no_names) &&
        dc_sink_has_captions(dc_job_text(job, &dc_opt_output))) {
        arrays->captions.names = array->names;
        reduce.as_rows = true;
    }
    dc_shape shape = dc_reduce_shape(&reduce);
    dc_result_shape(job, &array->shape);
    job->cpu_only = along_axis;
    DC_TRY(dc_arrays_prepare(arrays, &shape, why_cpu(job, &reduce)));
    dc_reduce_plan plan = dc_plan_reduce(&reduce, arrays->budget);
    int64_t bytes = array->rows * array->columns * dc_real_bytes(array->precision);
    DC_TRY(dc_arrays_begin(
        arrays, (dc_array_plan){plan.need, dc_ceil_div(dc_tile_count(&plan.tiling), team->size),
                                plan.tiling.tile_rows, plan.tiling.tile_columns, bytes,
                                along_axis ? &shape : NULL, DC_DOUBLE}));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_moments whole;
    DC_TRY(
        dc_reduce_run(team, &job->device, &reduce, &plan, &arrays->sink, &whole, &arrays->tally));
    dc_json_set_integer(job->result, "count", whole.count);
    dc_json_set_integer(job->result, "missing", array->rows * array->columns - whole.count);
    for (dc_stat stat = 0; stat < DC_STATS; stat++)
        dc_json_set_real(job->result, dc_stat_names[stat], dc_moments_stat(&whole, stat));
    DC_TRY(dc_arrays_end(arrays, (double)bytes, "bytes/s"));
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    return dc_job_report_check(job, dc_verify_reduce(team, &reduce, &whole, &arrays->result));
}

static dc_status run(dc_job *job) {
    return dc_run_on_arrays(job, reduce);
}

static void adapt_recipe(dc_recipe *recipe, const dc_invocation *invocation) {
    recipe->output = dc_is_given(invocation, &opt_axis) ? "result.npy" : NULL;
}

const dc_command dc_reduce_command = {
    .name = "reduce",
    .usage = "A [--axis 0|1 -o FILE]",
    .summary = "find the exact sum, mean, sd, min and max of an array",
    .details = DC_ARRAY_INPUTS,
    .examples =
        {"distcompute reduce random:1000x1000",
         "distcompute reduce data.csv --exclude-columns 0 --axis 0 --stat mean,sd -o columns.csv"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_axis, &opt_stat, &dc_opt_drop_missing,
                                  DC_ARRAY_OPTIONS),
    .scaling = {.power = 1, .adapt = adapt_recipe},
    .check_line = check_line,
    .run = run,
};
