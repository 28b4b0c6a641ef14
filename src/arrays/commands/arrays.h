/* What the commands on arrays share: their inputs, their plan and their output. */
#pragma once

#include "arrays/complete.h"
#include "arrays/verify.h"
#include "options/groups.h"

extern const dc_option dc_opt_no_names;

#define DC_ARRAY_OPTIONS DC_ARRAY_INPUT_OPTIONS, &dc_opt_no_names, DC_COMPUTE_OPTIONS

#define DC_ARRAY_INPUTS                                                                            \
    "An input is .npy, HDF5 (file.h5:/name), netCDF, MATLAB, FITS, Parquet, SEG-Y, Matrix "        \
    "Market,\n"                                                                                    \
    "delimited text, a quoted pattern whose files stack by rows, random:RxC or zeros:RxC.\n"       \
    "FILE is .npy, .h5, .nc, .mtx, .csv, .tsv or .txt."

typedef struct {
    dc_job *job;
    dc_array input[DC_MOST_INPUTS];
    dc_gaps gaps;              /* for the inputs that are text */
    bool skips_words;          /* their columns of words are left out */
    dc_captions captions;      /* for an output that is text */
    dc_complete_rows complete; /* of the first input, after dc_arrays_drop_rows */
    dc_budget budget;
    dc_array_sink sink;
    dc_array result; /* the sink, read back for --verify */
    dc_pipeline_tally tally;
    double started;
} dc_arrays;

/* Renames the output into place if there was no error, and frees everything. */
dc_status dc_arrays_finish(dc_arrays *arrays);

/* Runs `command`, and then dc_arrays_finish. */
dc_status dc_run_on_arrays(dc_job *job, dc_status (*command)(dc_arrays *arrays));

/* Refuses an -o whose extension names no format of arrays. */
dc_status dc_arrays_check_line(dc_job *job);

dc_status dc_arrays_open(dc_arrays *arrays, int input);

/* Opens an input again, with this list in place of --columns. */
dc_status dc_arrays_reopen(dc_arrays *arrays, int input, const char *columns);

/* Checks that the output's format can hold the shape, and opens a device as dc_job_take_device
 * does. */
dc_status dc_arrays_prepare(dc_arrays *arrays, const dc_shape *output, const char *why_cpu);

/* Opens the device and sets the budget, without those checks. */
dc_status dc_arrays_take_device(dc_arrays *arrays, const char *why_cpu);

/* Copies the first input's complete rows. With --drop-missing, it says how many others there are.
 */
dc_status dc_arrays_drop_rows(dc_arrays *arrays, bool infinite_too);
void dc_report_dropped_rows(dc_job *job, const dc_array *source, int64_t dropped);

/* What a command will do, as a dry run reports it. */
typedef struct {
    dc_memory_need need;
    int64_t tiles, tile_rows, tile_columns;
    int64_t bytes_read;
    const dc_shape *shape; /* of the output, or NULL */
    dc_precision precision;
    bool integers;
} dc_array_plan;

/* Refuses a plan that does not fit. Unless this is a dry run, it creates the output. */
dc_status dc_arrays_begin(dc_arrays *arrays, dc_array_plan plan);

/* Puts the work's time and rate into the record. `amount` is in bytes or operations. With --verify,
 * it reads the output back. */
dc_status dc_arrays_end(dc_arrays *arrays, double amount, const char *rate_unit);

/* Puts the result of --verify into the record, and fails the job unless it passed. After an error
 * it only returns that error. */
dc_status dc_job_report_check(dc_job *job, dc_array_check check);

/* A list of the columns' names, or null. */
json_t *dc_json_names(const char *names);

void dc_result_shape(dc_job *job, const dc_shape *shape);

/* Plans, runs and verifies a copy, a sum or a transpose. */
dc_status dc_arrays_map(dc_arrays *arrays, const dc_map *map, dc_shape shape);
