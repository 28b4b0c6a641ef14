#include "learn/strips.h"

#include "base/words.h"
#include "device/staging.h"

#include <inttypes.h>

/* A strip should take longer to process than to queue, and have enough lines for a fast product. */
#define USUAL_STRIP (8 * DC_MIB)
#define LARGEST_STRIP (64 * DC_MIB)

enum { DEEP_LINES = 256, CPU_SLOTS = 3, GPU_SLOTS = 6, STAGED_BYTES = 1 << 18 };

static void size_strips(dc_strips *strips, int64_t lines) {
    const dc_strip_spec *spec = &strips->spec;
    const bool gpu = strips->learner->budget.gpu;
    strips->lines = lines;
    strips->pipeline.largest = (dc_tile_sizes){{lines * spec->in, 0, lines * spec->out}};
    strips->need = dc_pipeline_need(&strips->pipeline, gpu);
    strips->need.host += spec->host + spec->mirrored + (gpu ? 0 : lines * spec->scratch);
    strips->need.device += gpu ? spec->mirrored + lines * spec->scratch : 0;
}

dc_strips dc_plan_strips(const dc_learner *learner, dc_strip_spec spec) {
    const dc_array *table = learner->table;
    const dc_team *team = learner->team;
    const int64_t all = spec.of_columns ? table->columns : table->rows;
    const int64_t grain = spec.of_columns ? table->grain_columns : table->grain_rows;
    const int64_t bytes = spec.in + spec.out + spec.scratch;
    const bool gpu = learner->budget.gpu;
    const int threads = learner->budget.threads;
    /* On the CPU, the threads that load take cores from those that compute. */
    dc_strips strips = {learner, spec, dc_split(all, team->size, team->rank),
                        .pipeline = {.threads = gpu ? threads : 1 + threads / 4,
                                     .slots = gpu ? GPU_SLOTS : CPU_SLOTS,
                                     .main_thread_loads = table->main_thread_only}};
    const int64_t usual =
        gpu ? USUAL_STRIP : dc_min(LARGEST_STRIP, USUAL_STRIP * dc_ceil_div(threads, 2));
    int64_t lines =
        dc_max(usual / bytes, dc_min(dc_max(DEEP_LINES, 4 * grain), LARGEST_STRIP / bytes));
    size_strips(&strips, dc_max(1, dc_min(lines, dc_ceil_div(all, team->size))));
    while (strips.lines > 1 && !dc_need_fits(strips.need, learner->budget.room))
        size_strips(&strips, strips.lines / 2);
    return strips;
}

dc_status dc_strips_check(const dc_strips *strips) {
    const dc_learner *learner = strips->learner;
    const bool host = strips->need.host > learner->budget.room.host;
    if (!dc_need_fits(strips->need, learner->budget.room))
        dc_error_set(
            &learner->team->error, DC_REFUSED,
            "so many components need %s of %s memory on each rank; keep fewer, or allow more",
            dc_say_bytes(host ? strips->need.host : strips->need.device).text,
            host ? "host" : "GPU");
    return dc_team_agree(learner->team);
}

dc_range dc_strip_lines(const dc_strips *strips, int64_t index) {
    return dc_range_overlap(strips->own,
                            (dc_range){strips->own.first + index * strips->lines, strips->lines});
}

static bool all_finite(const void *values, dc_precision precision, int64_t count) {
    double zero_or_nan = 0; /* zero times anything finite stays zero */
#pragma omp simd reduction(+ : zero_or_nan)
    for (int64_t i = 0; i < count; i++)
        zero_or_nan += 0 * dc_real_at(values, precision, i);
    return zero_or_nan == 0;
}

dc_status dc_read_finite(const dc_array *table, dc_rectangle rectangle, dc_rows to,
                         dc_error *error) {
    DC_TRY(dc_view_read((dc_view){table}, rectangle, to, error));
    for (int64_t row = 0; row < rectangle.rows.count; row++) {
        const void *values = dc_rows_at(to, row, 0).reals;
        if (all_finite(values, to.precision, rectangle.columns.count))
            continue;
        int64_t column = 0;
        while (isfinite(dc_real_at(values, to.precision, column)))
            column++;
        const double value = dc_real_at(values, to.precision, column);
        return dc_refuse(error,
                         "%s, row %" PRId64 ", column %" PRId64
                         " (counting from 0): the value is %s; mend it, or add --drop-missing to "
                         "leave such rows out",
                         table->name, rectangle.rows.first + row, rectangle.columns.first + column,
                         dc_is_missing(value) ? "missing"
                         : isnan(value)       ? "NaN"
                                              : "infinite");
    }
    return DC_OK;
}

static dc_tile_sizes sizes(void *work, int64_t index) {
    const dc_strips *strips = work;
    const int64_t lines = dc_strip_lines(strips, index).count;
    return (dc_tile_sizes){{lines * strips->spec.in, 0, lines * strips->spec.out}};
}

static void load_rows(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const dc_strips *strips = work;
    const dc_array *table = strips->learner->table;
    const dc_rectangle strip = {dc_strip_lines(strips, slot->index), {0, table->columns}};
    const dc_rectangle own = dc_rectangle_portion(strip, portion);
    const dc_rows to = {slot->buffer[DC_IN_A], table->columns, table->precision};
    dc_read_finite(table, own, dc_rows_at(to, own.rows.first - strip.rows.first, 0), error);
}

static void store_nothing(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
}

dc_status dc_strips_run(dc_strips *strips, dc_tile_work work) {
    const dc_learner *learner = strips->learner;
    work.work = strips;
    work.tiles = dc_ceil_div(strips->own.count, strips->lines);
    work.sizes = sizes;
    work.load = work.load ? work.load : load_rows;
    work.store = work.store ? work.store : store_nothing;
    return dc_pipeline_run(learner->team, learner->device, &strips->pipeline, &work,
                           learner->tally);
}

double *dc_mirror(dc_device *device, const double *values, int64_t count) {
    if (dc_is_cpu(device) || !values)
        return (double *)values;
    double *mirror = dc_device_alloc(device, DC_DEVICE_MEMORY, DC_DOUBLES(count));
    dc_copy_staged(device, DC_UPLOAD, mirror, values, DC_DOUBLES(count), STAGED_BYTES);
    return mirror;
}

void dc_mirror_fetch(dc_device *device, double *values, const double *mirror, int64_t count) {
    if (values != mirror)
        dc_copy_staged(device, DC_DOWNLOAD, values, mirror, DC_DOUBLES(count), STAGED_BYTES);
}

double *dc_learner_reals(const dc_learner *learner, int64_t count) {
    return dc_arena_alloc(learner->arena, count, sizeof(double), &learner->team->error);
}

const double *dc_device_ones(const dc_learner *learner, int64_t count) {
    double *ones = dc_learner_reals(learner, count);
    for (int64_t i = 0; ones && i < count; i++)
        ones[i] = 1;
    return dc_mirror(learner->device, ones, count);
}

void dc_gemm(dc_device *device, int options, int64_t m, int64_t n, int64_t k, const double *a,
             const double *b, double *c) {
    dc_array_job job = {DC_DOUBLE, m, n, a, b, c, .depth = k};
    job.a_transposed = options & DC_TRANSPOSE_A;
    job.b_transposed = options & DC_TRANSPOSE_B;
    job.accumulate = options & DC_ACCUMULATE;
    job.upper = options & DC_UPPER_ONLY;
    DC_LAUNCH(device, DC_STREAM_COMPUTE, array_multiply, &job);
}

void dc_map_columns(dc_device *device, dc_columns_job job) {
    DC_LAUNCH(device, DC_STREAM_COMPUTE, learn_columns, &job);
}
