#include "map/commands/video.h"
#include "run/summary.h"

static DC_DEFINE_OPTION(opt_table, "Formula", "table", DC_TEXT, "FILE",
                        "a table whose columns are names of the formula", .traits = DC_INPUT_FILE);
static DC_DEFINE_OPTION(opt_shape, "Formula", "shape", DC_TEXT, "RxC",
                        "of the result, for a formula of the indices i0, i1 and so on");
static DC_DEFINE_OPTION(opt_boundary, "Formula", "boundary", DC_CHOICE, "KIND",
                        "what a neighbour beyond an edge is; insulated is the mirror image",
                        "insulated",
                        DC_CHOICES("insulated", "periodic", "nearest", "zero", "missing"));
static DC_DEFINE_OPTION(opt_precision, "Running", "precision", DC_CHOICE, "NAME",
                        "of the output; by default single if all arrays are",
                        .choices = DC_CHOICES("single", "double"));

static dc_status parse_shape(dc_job *job, dc_shape *shape) {
    const char *text = dc_job_text(job, &opt_shape);
    if (!text)
        return DC_OK;
    dc_tokens extents = dc_tokens_of(dc_span_of(text), strchr(text, ',') ? ',' : 'x');
    for (dc_span token; dc_tokens_next(&extents, &token);) {
        uint64_t extent;
        if (shape->dimensions == DC_MOST_DIMENSIONS || !dc_token_unsigned(token, '.', &extent) ||
            !extent || extent > DC_MOST_VALUES)
            return dc_refuse(&job->team->error,
                             "--shape needs up to %d sizes of 1 or more, as in 1000x500, not '%s'",
                             DC_MOST_DIMENSIONS, dc_excerpt(text).text);
        shape->extent[shape->dimensions++] = (int64_t)extent;
    }
    return DC_OK;
}

static dc_status check_line(dc_job *job) {
    DC_TRY(dc_check_syntax(job->invocation->formula, &job->team->error));
    DC_TRY(parse_shape(job, &(dc_shape){0}));
    if (dc_job_has(job, &dc_opt_drop_missing) && dc_job_has(job, &dc_opt_output))
        return dc_refuse(&job->team->error, "--drop-missing is for the statistics; with -o, each "
                                            "place has a result, and a missing one is NaN");
    if (dc_job_has(job, &opt_precision) && dc_writes_video(job))
        return dc_refuse(
            &job->team->error,
            "--precision is for an array as the output; a video has levels from 0 to 255");
    return dc_mapping_check_line(job);
}

static dc_status run(dc_job *job) {
    const dc_invocation *line = job->invocation;
    const dc_precision precision = (dc_precision)dc_job_integer(job, &opt_precision);
    dc_shape shape = {0};
    DC_TRY(check_line(job));
    DC_TRY(parse_shape(job, &shape));
    return dc_run_mapping(job,
                          (dc_map_request){line->formula, line->named_values, line->named_count,
                                           dc_job_text(job, &opt_table), shape,
                                           (dc_beyond)dc_job_integer(job, &opt_boundary),
                                           dc_job_has(job, &opt_precision) ? &precision : NULL});
}

/* Nothing may follow a video on the standard output. */
static void summarize(const json_t *record) {
    const char *output =
        json_string_value(json_object_get(json_object_get(record, "options"), "output"));
    if (output && !strcmp(output, DC_STANDARD_OUTPUT) && !json_object_get(record, "plan"))
        return;
    dc_print_members(json_object_get(record, "result"));
    dc_print_outcome(record);
}

const dc_command dc_map_command = {
    .name = "map",
    .usage = "FORMULA [NAME=FILE | NAME=NUMBER]... [--table FILE] [-o FILE]",
    .summary = "work out a formula at each place of some arrays, or for each row of a table",
    .details =
        "Arrays broadcast as in NumPy, and a[-1,0] is a neighbour. Without -o it prints the\n"
        "results' statistics. A video, from a file, a pipe or a camera, is an array of (frames,\n"
        "rows, columns) from 0 to 255; -o writes one as .mp4, as .mkv without loss, or to - for a "
        "pipe.\n" DC_ARRAY_INPUTS,
    .examples = {"distcompute map 'a*b + sin(c)' a=random:900x900 b=2.5 c=random:900 -o out.npy",
                 "distcompute map 'r = hypot(i0 - 50, i1 - 50); exp(-r^2/200)' --shape 101x101",
                 "distcompute map 'bmi = mass/height^2' --table people.csv -o bmi.csv"},
    .takes_formula = true,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_table, &opt_shape, &opt_boundary,
                                  DC_VIDEO_OPTIONS, &dc_opt_drop_missing, DC_ARRAY_OPTIONS,
                                  &opt_precision, &dc_opt_evaluator),
    .check_line = check_line,
    .run = run,
    .summarize = summarize,
};
