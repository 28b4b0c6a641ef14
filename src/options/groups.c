#include "options/groups.h"

#include "run/long_run.h"

DC_DEFINE_OPTION(dc_opt_columns, "Input", "columns", DC_TEXT, "LIST",
                 "of text: those to use (0-3,7 or names); for particles, what each holds");
DC_DEFINE_OPTION(dc_opt_exclude_columns, "Input", "exclude-columns", DC_TEXT, "LIST",
                 "of an array in text: those to leave out");
DC_DEFINE_OPTION(dc_opt_skip_rows, "Input", "skip-rows", DC_INTEGER, "N",
                 "pass over the first lines of text", .most = INT64_MAX / 2);
DC_DEFINE_OPTION(dc_opt_delimiter, "Input", "delimiter", DC_CHARACTER, "C",
                 "between the cells of text: a character, tab or space");
DC_DEFINE_OPTION(dc_opt_decimal, "Input", "decimal", DC_CHOICE, "C", "the decimal mark of text",
                 .choices = DC_CHOICES(".", ","));
DC_DEFINE_OPTION(dc_opt_seed, "Input", "seed", DC_INTEGER, "N",
                 "for generated inputs and first weights", "0", .most = INT64_MAX);
DC_DEFINE_OPTION(dc_opt_precision, "Running", "precision", DC_CHOICE, "NAME",
                 "of the pair arithmetic, of a field, or of convert's output", "double",
                 DC_CHOICES("single", "double"));
DC_DEFINE_OPTION(dc_opt_view, DC_PICTURES_SECTION, "view", DC_CHOICE, "PLANE",
                 "the axes across and up; in a field, x is the last", "xy",
                 DC_CHOICES("xy", "xz", "yz"));
DC_DEFINE_OPTION(dc_opt_pixels, DC_PICTURES_SECTION, "pixels", DC_INTEGER, "N",
                 "along the longer side", "800", .least = 16, .most = 8192);

dc_text_options dc_job_text_options(const dc_job *job) {
    const char *decimal = dc_job_text(job, &dc_opt_decimal);
    return (dc_text_options){.dialect = {.delimiter = (char)dc_job_integer(job, &dc_opt_delimiter),
                                         .decimal = (char)(decimal ? *decimal : 0)},
                             .skip_rows = dc_job_integer(job, &dc_opt_skip_rows)};
}

dc_array_request dc_job_array_request(const dc_job *job, const char *name) {
    return (dc_array_request){.name = name,
                              .seed = (uint64_t)dc_job_integer(job, &dc_opt_seed),
                              .text = dc_job_text_options(job),
                              .columns = dc_job_text(job, &dc_opt_columns),
                              .excluded_columns = dc_job_text(job, &dc_opt_exclude_columns)};
}
