#include "arrays/commands/arrays.h"

static dc_status transpose(dc_arrays *arrays) {
    const dc_array *a = &arrays->input[0];
    DC_TRY(dc_arrays_open(arrays, 0));
    if (a->shape.dimensions != 2)
        return dc_refuse(&arrays->job->team->error,
                         "%s has the shape %s, and a transpose needs two dimensions", a->name,
                         dc_say_shape(&a->shape).text);
    arrays->captions.row_names = a->names;
    /* A column-major file already holds the transpose, so it is only copied. */
    dc_map map = {.kind = a->by_columns ? DC_MAP_COPY : DC_MAP_TRANSPOSE,
                  .a = {a, a->by_columns},
                  .precision = a->precision};
    return dc_arrays_map(arrays, &map, (dc_shape){2, {a->columns, a->rows}});
}

static dc_status run(dc_job *job) {
    return dc_run_on_arrays(job, transpose);
}

const dc_command dc_transpose_command = {
    .name = "transpose",
    .usage = "A -o FILE",
    .summary = "transpose a matrix",
    .details = DC_ARRAY_INPUTS,
    .examples = {"distcompute transpose random:3000x200 -o t.npy --verify",
                 "mpirun -np 8 distcompute transpose 'part-*.npy' -o t.h5"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, DC_ARRAY_OPTIONS),
    .scaling = {.power = 1, .output = "result.npy"},
    .needs_output = true,
    .check_line = dc_arrays_check_line,
    .run = run,
};
