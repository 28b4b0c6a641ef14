/* The options that commands of several features take, and what reads them. */
#pragma once

#include "io/arrays/array.h"
#include "run/job.h"

extern const dc_option dc_opt_columns, dc_opt_exclude_columns, dc_opt_missing, dc_opt_drop_missing,
    dc_opt_header, dc_opt_no_header, dc_opt_skip_rows, dc_opt_skip_footer, dc_opt_delimiter,
    dc_opt_decimal, dc_opt_thousands, dc_opt_comment, dc_opt_epoch, dc_opt_seed, dc_opt_precision,
    dc_opt_view, dc_opt_pixels, dc_opt_bare;

#define DC_TEXT_SECTION "Text tables"

#define DC_LAYOUT_OPTIONS                                                                          \
    &dc_opt_header, &dc_opt_no_header, &dc_opt_skip_rows, &dc_opt_skip_footer, &dc_opt_delimiter,  \
        &dc_opt_decimal, &dc_opt_thousands, &dc_opt_comment
#define DC_TEXT_OPTIONS &dc_opt_columns, &dc_opt_exclude_columns, &dc_opt_missing, DC_LAYOUT_OPTIONS
#define DC_ARRAY_INPUT_OPTIONS &dc_opt_seed, DC_TEXT_OPTIONS
#define DC_PARTICLE_INPUT_OPTIONS                                                                  \
    &dc_opt_seed, &dc_opt_columns, &dc_opt_missing, DC_LAYOUT_OPTIONS, &dc_opt_epoch

/* DC_COMPUTE_OPTIONS with --precision. */
#define DC_PRECISION_COMPUTE_OPTIONS &dc_opt_device, &dc_opt_precision, DC_RUNNING_OPTIONS

dc_text_options dc_job_text_options(const dc_job *job);

/* For an input of the job, with the seed and the options of text. */
dc_array_request dc_job_array_request(const dc_job *job, const char *name);

/* For all of a job's open inputs: applies the lists of columns to plain matrices, and refuses the
 * options of text if none is text. */
dc_status dc_job_apply_table_options(dc_job *job, dc_array *inputs, int count);

/* Only the second half of that. */
dc_status dc_job_check_text_options(dc_job *job, const dc_array *inputs, int count);

/* Says why, if pictures of that size will be bare without --bare. Not collective. */
void dc_job_note_no_legend(dc_job *job, int width, int height);

static inline dc_precision dc_job_precision(const dc_job *job) {
    return (dc_precision)dc_job_integer(job, &dc_opt_precision); /* the choices are in its order */
}
