/* Calls mesh/long_range.h, for tests/mesh and bench/cosmology.py, and prints what it got as JSON.
 *
 *     long_range_caller '{"in": "points.bin", "out": "results.bin", "box": [1, 1, 1], ...}'
 *
 * `in` has four doubles for each point: its place and its weight. `out` gets four: 1 plus twice the
 * field, and 1 plus three times the potential. With `kinds`, the last number is a row of that list
 * of weights, the arrays are in single precision, and forces take the field's place. */
#include "base/quantile.h"
#include "device/modules.h"
#include "device/staging.h"
#include "host/backend.h"
#include "mesh/long_range.h"
#include "mpi/agree.h"
#include "mpi/world.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { ROW = 4, MOST_SPANS = 1 << 16, MOST_REPEATS = 99 };

typedef struct {
    dc_team team;
    dc_device device;
    json_t *request, *answer;
    dc_arena arena;
    dc_range own;
    dc_long_range_spec spec;
    dc_long_range *sum;
    dc_mesh_points points;
    dc_mesh_results results;
} caller;

static double number(const caller *caller, const char *key) {
    return json_number_value(json_object_get(caller->request, key));
}

static double entry(const caller *caller, const char *key, int64_t index) {
    return json_number_value(json_array_get(json_object_get(caller->request, key), (size_t)index));
}

static const char *text(const caller *caller, const char *key) {
    return json_string_value(json_object_get(caller->request, key));
}

static void say(caller *caller, const char *key, double value) {
    json_object_set_new(caller->answer, key, json_real(value));
}

static dc_status open_device(caller *caller) {
    dc_error *error = &caller->team.error;
    const dc_backend *backend =
        number(caller, "gpu") ? dc_load_gpu_backend(error) : &dc_host_backend;
    dc_isa isa;
    dc_choose_isa(&isa, error);
    DC_TRY(dc_team_agree(&caller->team));
    dc_device_open(&caller->device, backend, 0, isa);
    return dc_agree_on_device(&caller->team, &caller->device);
}

static dc_status transfer(caller *caller, const char *path, double *rows, bool write) {
    const int file = open(path, write ? O_WRONLY | O_CREAT : O_RDONLY, 0644);
    const size_t bytes = (size_t)caller->own.count * sizeof(double[ROW]);
    const off_t at = caller->own.first * (off_t)sizeof(double[ROW]);
    if ((write ? pwrite(file, rows, bytes, at) : pread(file, rows, bytes, at)) != (ssize_t)bytes)
        dc_error_set(&caller->team.error, DC_FAILED, "cannot use %s", path);
    if (file >= 0)
        close(file);
    return dc_team_agree(&caller->team);
}

static void *upload(caller *caller, const double *values, int64_t count, dc_precision precision) {
    const int64_t width = dc_real_bytes(precision);
    void *reals = dc_arena_alloc(&caller->arena, count, width, &caller->device.error);
    for (int64_t i = 0; reals && i < count; i++)
        dc_real_set(reals, precision, i, values ? values[i] : 1);
    return dc_copy_to_card(&caller->device, reals, count * width);
}

static void place_points(caller *caller, const double *rows) {
    const int64_t count = caller->own.count;
    const int64_t kinds = (int64_t)json_array_size(json_object_get(caller->request, "kinds"));
    const dc_precision precision = kinds ? DC_SINGLE : DC_DOUBLE;
    const dc_rows in = {upload(caller, rows, ROW * count, precision), ROW, precision},
                  out = {upload(caller, NULL, ROW * count, precision), ROW, precision};
    caller->points = (dc_mesh_points){count, in, dc_rows_at(in, 0, 3)};
    caller->results = (dc_mesh_results){out, 2, kinds, dc_rows_at(out, 0, 3), 3};
    double *weights = dc_arena_alloc(&caller->arena, kinds, sizeof *weights, &caller->device.error);
    int64_t *types = dc_arena_alloc(&caller->arena, count, sizeof *types, &caller->device.error);
    if (!kinds || !weights || !types)
        return;
    for (int64_t i = 0; i < kinds; i++)
        weights[i] = entry(caller, "kinds", i);
    for (int64_t i = 0; i < count; i++)
        types[i] = (int64_t)rows[ROW * i + 3];
    caller->points.weight = (dc_rows){upload(caller, weights, kinds, DC_DOUBLE), 1, DC_DOUBLE};
    caller->points.type = dc_copy_to_card(&caller->device, types, count * (int64_t)sizeof *types);
    caller->points.type_stride = 1;
}

static dc_status make_mesh(caller *caller) {
    dc_long_range_spec *spec = &caller->spec;
    const int64_t held = caller->device.held_bytes;
    for (int axis = 0; axis < 3; axis++) {
        spec->box[axis] = entry(caller, "box", axis);
        spec->mesh[axis] = (int64_t)entry(caller, "mesh", axis);
    }
    if (number(caller, "error") && !dc_long_range_choose(spec, number(caller, "error")))
        return dc_refuse(&caller->team.error, "no mesh is fine enough");
    DC_TRY(dc_long_range_create(&caller->team, &caller->device, spec, &caller->sum));
    dc_long_range_totals totals;
    DC_TRY(dc_long_range_add(caller->sum, &caller->points, &caller->results, &totals));
    json_object_set_new(
        caller->answer, "mesh",
        json_pack("[iii]", (int)spec->mesh[0], (int)spec->mesh[1], (int)spec->mesh[2]));
    say(caller, "order", spec->order);
    say(caller, "error", dc_long_range_error(spec));
    say(caller, "energy", totals.energy);
    say(caller, "virial", totals.virial);
    say(caller, "need", (double)dc_long_range_need(spec, caller->team.size).device);
    say(caller, "held", (double)(caller->device.held_bytes - held));
    return DC_OK;
}

/* The field alone, as in a step of a run. One more call gives the seconds of each kernel. */
static dc_status repeat(caller *caller, int repeats) {
    static dc_trace_span spans[MOST_SPANS];
    dc_trace trace = {spans, 0, MOST_SPANS};
    dc_profile *profile = &caller->team.profile;
    double seconds[MOST_REPEATS + 1];
    caller->results.potential.reals = NULL;
    dc_status status = DC_OK;
    for (int i = 0; i <= repeats && !status; i++) {
        if (i == repeats) {
            dc_profile_use_trace(profile, &trace);
            dc_device_watch(&caller->device, profile);
        }
        const double started = dc_now();
        status = dc_long_range_add(caller->sum, &caller->points, &caller->results, NULL);
        status = status ? status : dc_agree_on_device(&caller->team, &caller->device);
        seconds[i] = dc_now() - started;
    }
    dc_timing_stop(&caller->device);
    caller->device.timing = NULL;
    dc_profile_use_trace(profile, NULL);
    DC_TRY(status);
    say(caller, "seconds", dc_quantile(seconds, repeats, 0.5));
    json_t *kernels = json_object();
    for (const dc_trace_span *span = spans; span < spans + trace.count; span++)
        if (span->row >= DC_ROW_STREAMS)
            json_object_set_new(kernels, span->name,
                                json_real(json_number_value(json_object_get(kernels, span->name)) +
                                          span->end - span->start));
    json_object_set_new(caller->answer, "kernels", kernels);
    return DC_OK;
}

static dc_status call(caller *caller) {
    dc_team *team = &caller->team;
    caller->spec =
        (dc_long_range_spec){.alpha = number(caller, "alpha"),
                             .precision = number(caller, "single") ? DC_SINGLE : DC_DOUBLE,
                             .points = (int64_t)number(caller, "points"),
                             .magnitudes = number(caller, "magnitudes"),
                             .order = (int)number(caller, "order")};
    /* The last `idle` ranks get no points. */
    const int busy = team->size - (int)number(caller, "idle");
    caller->own =
        team->rank < busy ? dc_split(caller->spec.points, busy, team->rank) : (dc_range){0};
    double *rows =
        dc_arena_alloc(&caller->arena, caller->own.count, sizeof(double[ROW]), &team->error);
    DC_TRY(open_device(caller));
    DC_TRY(transfer(caller, text(caller, "in"), rows, false));
    place_points(caller, rows);
    DC_TRY(make_mesh(caller));
    if (number(caller, "repeats"))
        DC_TRY(repeat(caller, (int)fmin(number(caller, "repeats"), MOST_REPEATS)));
    if (!text(caller, "out"))
        return DC_OK;
    const dc_rows *out = &caller->results.field;
    dc_copy_from_card(&caller->device, rows, out->reals,
                      ROW * caller->own.count * dc_real_bytes(out->precision));
    for (int64_t i = ROW * caller->own.count; i--;) {
        float narrow;
        memcpy(&narrow, (char *)rows + i * (int64_t)sizeof narrow, sizeof narrow);
        rows[i] = out->precision == DC_SINGLE ? narrow : rows[i];
    }
    return transfer(caller, text(caller, "out"), rows, true);
}

int main(int argc, char **argv) {
    caller caller = {.request = json_loads(argc > 1 ? argv[1] : "", 0, NULL),
                     .answer = json_object()};
    const dc_status status = dc_world_start(&caller.team, false) ? DC_FAILED : call(&caller);
    if (!caller.team.rank && status)
        fprintf(stderr, "%s\n", caller.team.error.message);
    else if (!caller.team.rank)
        json_dumpf(caller.answer, stdout, 0);
    fflush(stdout);
    dc_long_range_free(caller.sum);
    dc_device_close(&caller.device);
    dc_arena_free(&caller.arena);
    json_decref(caller.request);
    json_decref(caller.answer);
    dc_world_end(&caller.team);
    return status;
}
