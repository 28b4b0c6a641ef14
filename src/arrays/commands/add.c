#include "arrays/commands/arrays.h"

#include <unistd.h>

static dc_status add(dc_arrays *arrays) {
    dc_team *team = arrays->job->team;
    const dc_array *a = &arrays->input[0], *b = &arrays->input[1];
    const char *second = arrays->job->invocation->input[1];
    const char *first = arrays->job->invocation->input[0];
    if (dc_token_real(dc_span_of(first), '.', &(double){0}) &&
        dc_team_allreduce_integer(team, DC_MAX, access(first, F_OK) != 0))
        return dc_refuse(&team->error, "%s is a number; the array comes first", first);
    DC_TRY(dc_arrays_open(arrays, 0));
    dc_map map = {.kind = DC_MAP_ADD, .a = {a}, .precision = a->precision};
    if (dc_token_real(dc_span_of(second), '.', &map.number)) {
        if (dc_team_allreduce_integer(team, DC_MAX, !access(second, F_OK)))
            dc_team_say(team, DC_NOTE, "%s counts as a number; for the file, write ./%s", second,
                        second);
        if (dc_overflow_in(map.precision, map.number))
            return dc_refuse(&team->error,
                             "%s holds float32, and %s lies beyond that; convert it with "
                             "--precision double first",
                             a->name, second);
        return dc_arrays_map(arrays, &map, a->shape);
    }
    DC_TRY(dc_arrays_open(arrays, 1));
    if (!dc_same_shape(&a->shape, &b->shape))
        return dc_refuse(
            &team->error, "%s has the shape %s and %s has %s; a sum needs one shape, or a number",
            a->name, dc_say_shape(&a->shape).text, b->name, dc_say_shape(&b->shape).text);
    if (dc_names_clash(a->names, b->names))
        dc_team_say(team, DC_WARNING,
                    "%s and %s name their columns differently, and are added by position", a->name,
                    b->name);
    map.b.array = b;
    map.precision = a->precision == b->precision ? a->precision : DC_DOUBLE;
    return dc_arrays_map(arrays, &map, a->shape);
}

static dc_status run(dc_job *job) {
    return dc_run_on_arrays(job, add);
}

const dc_command dc_add_command = {
    .name = "add",
    .usage = "A B -o FILE",
    .summary = "add two arrays of one shape, or an array and a number",
    .details = DC_ARRAY_INPUTS,
    .examples = {"distcompute add random:1000x1000 -0.5 -o centred.npy",
                 "mpirun -np 8 distcompute add a.npy b.h5:/data -o sum.npy --memory 256M"},
    .inputs = 2,
    .number_as_input = true,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, DC_ARRAY_OPTIONS),
    .scaling = {.power = 1, .output = "result.npy"},
    .needs_output = true,
    .check_line = dc_arrays_check_line,
    .run = run,
};
