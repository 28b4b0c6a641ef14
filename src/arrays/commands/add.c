#include "arrays/commands/arrays.h"

#include <unistd.h>

/* The names as a list for --columns; or NULL, with `error` set. */
static char *list_of(const char *names, dc_arena *arena, dc_error *error) {
    const char *const start = "\"name:";
    char *list = dc_arena_alloc(arena, (int64_t)strlen(names) + 1, 8, error), *to = list;
    for (const char *at = names; list && *at; at++) {
        if (at == names || at[-1] == '\n')
            to = stpcpy(to, start);
        if (*at == '\n' || *at == '"')
            *to++ = '"';
        *to++ = (char)(*at != '\n' ? *at : at[1] ? ',' : '\0');
    }
    return list;
}

/* Puts the second input's columns into the order of the first's. */
static dc_status match_names(dc_arrays *arrays) {
    dc_job *job = arrays->job;
    dc_error *error = &job->team->error;
    const dc_array *a = &arrays->input[0], *b = &arrays->input[1];
    if (!a->names || !b->names || !strcmp(a->names, b->names) || dc_job_has(job, &dc_opt_no_names))
        return DC_OK;
    const char *list = list_of(a->names, &job->arena, error);
    DC_TRY(dc_team_agree(job->team));
    if (dc_arrays_reopen(arrays, 1, list) == DC_REFUSED)
        dc_append(error->message, sizeof error->message,
                  "; add goes by the names in %s, or by position with --no-names", a->name);
    return error->status;
}

static dc_status add(dc_arrays *arrays) {
    dc_team *team = arrays->job->team;
    const dc_array *a = &arrays->input[0], *b = &arrays->input[1];
    const char *second = arrays->job->invocation->input[1];
    const char *first = arrays->job->invocation->input[0];
    if (dc_token_real(dc_span_of(first), '.', &(double){0}) &&
        dc_team_allreduce_integer(team, DC_MAX, access(first, F_OK) != 0))
        return dc_refuse(&team->error, "%s is a number; the array comes first", first);
    DC_TRY(dc_arrays_open(arrays, 0));
    arrays->captions.names = a->names;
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
    DC_TRY(match_names(arrays));
    arrays->captions.names = a->names ? a->names : b->names;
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
