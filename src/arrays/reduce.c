#include "arrays/reduce.h"

#include "host/arrays/arrays.h"

#include <pthread.h>

enum { LONGEST_COLUMN = 4096, LONGEST_ROW = 1 << 16, MOST_GROUP_LINES = 4096 };

/* A tile's result: its moments, and after them the results of its lines if those are short. With
 * long lines it is the moments of each line's piece instead. */
typedef struct {
    const dc_reduce *reduce;
    const dc_reduce_plan *plan;
    const dc_array_sink *sink;
    dc_range lines; /* of this group */
    int64_t first_tile;
    pthread_mutex_t lock;
    dc_isa isa;
    dc_moments *totals; /* one, or one for each long line of the group */
} reduction;

static bool has_long_lines(const dc_reduce *reduce, const dc_reduce_plan *plan) {
    return reduce->axis >= 0 && !plan->short_lines;
}

dc_reduce_plan dc_plan_reduce(const dc_reduce *reduce, dc_budget budget) {
    const dc_array *array = reduce->array;
    const int64_t width = dc_real_bytes(array->precision), moments = sizeof(dc_moments);
    dc_reduce_plan plan = {dc_reduce_view(reduce)};
    const int64_t lines = dc_view_rows(plan.view), length = dc_view_columns(plan.view);
    dc_tile_spec spec = {.each_value = {{width}}, .fixed.bytes[DC_OUT] = moments};
    /* A tile of whole columns must be as wide as a read, which for narrow text is a whole row. */
    const bool along_file = plan.view.transposed == array->by_columns;
    const bool holds_a_read =
        array->grain_columns == 1 ||
        (array->grain_rows == 1 && length <= LONGEST_ROW / array->grain_columns);
    plan.short_lines =
        reduce->axis >= 0 && length > 0 &&
        length * width * 4 * (budget.threads + 6) <= budget.room.host &&
        (along_file ? length <= LONGEST_ROW : length <= LONGEST_COLUMN && holds_a_read);
    plan.group_lines = lines;
    if (plan.short_lines) {
        spec.whole_rows = true;
        spec.each_row.bytes[DC_OUT] = reduce->stat_count * (int64_t)sizeof(double);
    } else if (reduce->axis >= 0) {
        plan.group_lines =
            dc_max(1, dc_min(dc_min(lines, MOST_GROUP_LINES), budget.room.host / 4 / moments));
        spec.each_row.bytes[DC_OUT] = moments;
        spec.most_rows = plan.group_lines;
        budget.room.host -= plan.group_lines * moments;
    }
    plan.tiling = dc_choose_tiling(&plan.view, 1, spec, budget);
    plan.need = dc_pipeline_need(&plan.tiling.pipeline, budget.gpu);
    plan.need.host += has_long_lines(reduce, &plan) ? plan.group_lines * moments : 0;
    return plan;
}

dc_shape dc_reduce_shape(const dc_reduce *reduce) {
    int64_t lines = reduce->axis ? reduce->array->rows : reduce->array->columns;
    if (dc_reduces_to_vector(reduce))
        return (dc_shape){1, {lines}};
    return reduce->axis ? (dc_shape){2, {lines, reduce->stat_count}}
                        : (dc_shape){2, {reduce->stat_count, lines}};
}

/* The rectangle of the output that holds these lines' results. */
static dc_rectangle result_rectangle(const dc_reduce *reduce, dc_range lines) {
    dc_rectangle rectangle = {lines, {0, reduce->stat_count}};
    return reduce->axis || dc_reduces_to_vector(reduce) ? rectangle
                                                        : dc_rectangle_transposed(rectangle);
}

static void finish_line(const dc_reduce *reduce, const dc_moments *moments, int64_t line,
                        int64_t lines, double *results) {
    for (int i = 0; i < reduce->stat_count; i++)
        results[reduce->axis ? line * reduce->stat_count + i : i * lines + line] =
            dc_moments_stat(moments, reduce->stats[i]);
}

static dc_tiling group_tiling(const reduction *reduction) {
    dc_tiling tiling = reduction->plan->tiling;
    tiling.rows = reduction->lines.count;
    return tiling;
}

static dc_rectangle rectangle_of(const reduction *reduction, int64_t index) {
    dc_tiling tiling = group_tiling(reduction);
    dc_rectangle rectangle = dc_tile_rectangle(&tiling, reduction->first_tile + index);
    rectangle.rows.first += reduction->lines.first;
    return rectangle;
}

static dc_tile_sizes sizes(void *work, int64_t index) {
    const reduction *reduction = work;
    int64_t bytes = dc_rectangle_size(rectangle_of(reduction, index)) *
                    dc_real_bytes(reduction->reduce->array->precision);
    return (dc_tile_sizes){{bytes, 0, sizeof(dc_moments)}};
}

static void load(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const reduction *reduction = work;
    dc_load_portion(reduction->plan->view, rectangle_of(reduction, slot->index), portion,
                    slot->buffer[DC_IN_A], reduction->reduce->array->precision, DC_MISSING_KEPT,
                    error);
}

/* The kernels take a missing value for a NaN. Where they met one, the host sums the others again.
 */
static void leave_out_missing(const reduction *reduction, void *values, int64_t count,
                              dc_moments *moments) {
    const dc_reduce *reduce = reduction->reduce;
    if (!moments->sum.nans)
        return;
    const dc_array_job job = {
        reduce->array->precision, 1,
        dc_pack_present(values, reduce->array->precision, count, reduce->drops_nan), .a = values,
        .out = moments};
    if (job.columns < count)
        dc_host_tile_moments(reduction->isa, &job);
}

static void compute(void *work, dc_device *device, const dc_slot *slot) {
    const reduction *reduction = work;
    const dc_reduce *reduce = reduction->reduce;
    const dc_rectangle rectangle = rectangle_of(reduction, slot->index);
    const dc_rows values = {slot->buffer[DC_IN_A], rectangle.columns.count,
                            reduce->array->precision};
    dc_moments *out = slot->buffer[DC_OUT], line;
    dc_array_job job = {values.precision, rectangle.rows.count, rectangle.columns.count,
                        .a = values.reals, .out = out};
    if (!has_long_lines(reduce, reduction->plan))
        DC_LAUNCH(device, DC_STREAM_COMPUTE, array_moments, &job);
    job.rows = 1;
    for (int64_t row = 0; reduce->axis >= 0 && row < rectangle.rows.count; row++) {
        job.a = dc_rows_at(values, row, 0).reals;
        job.out = reduction->plan->short_lines ? &line : out + row;
        dc_host_tile_moments(device->isa, &job);
        leave_out_missing(reduction, dc_rows_at(values, row, 0).reals, job.columns, job.out);
        if (reduction->plan->short_lines)
            finish_line(reduce, &line, row, rectangle.rows.count, (double *)(out + 1));
    }
}

static void store(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    reduction *reduction = work;
    const dc_rectangle rectangle = rectangle_of(reduction, slot->index);
    const dc_range lines = rectangle.rows;
    dc_moments *out = slot->buffer[DC_OUT];
    const bool each = has_long_lines(reduction->reduce, reduction->plan);
    if (portion.index)
        return;
    if (!each)
        leave_out_missing(reduction, slot->buffer[DC_IN_A], dc_rectangle_size(rectangle), out);
    pthread_mutex_lock(&reduction->lock);
    for (int64_t i = 0; i < (each ? lines.count : 1); i++)
        dc_moments_merge(&reduction->totals[each ? lines.first - reduction->lines.first + i : 0],
                         &out[i]);
    pthread_mutex_unlock(&reduction->lock);
    if (reduction->plan->short_lines)
        dc_sink_write(reduction->sink, result_rectangle(reduction->reduce, lines), out + 1, error);
}

static dc_status run_group(dc_team *team, dc_device *device, reduction *reduction, int64_t totals,
                           dc_pipeline_tally *tally) {
    dc_tiling tiling = group_tiling(reduction);
    dc_range own = dc_split(dc_tile_count(&tiling), team->size, team->rank);
    reduction->first_tile = own.first;
    memset(reduction->totals, 0, (size_t)totals * sizeof *reduction->totals);
    dc_tile_work work = {reduction, own.count, sizes, load, store, compute};
    DC_TRY(dc_pipeline_run(team, device, &tiling.pipeline, &work, tally));
    dc_team_merge_moments(team, reduction->totals, totals);
    return DC_OK;
}

dc_status dc_reduce_run(dc_team *team, dc_device *device, const dc_reduce *reduce,
                        const dc_reduce_plan *plan, const dc_array_sink *sink, dc_moments *whole,
                        dc_pipeline_tally *tally) {
    const int64_t lines = dc_view_rows(plan->view);
    reduction reduction = {reduce,
                           plan,
                           sink,
                           {0, lines},
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .isa = device->isa,
                           .totals = whole};
    if (!has_long_lines(reduce, plan))
        return run_group(team, device, &reduction, 1, tally);

    DC_SCOPED_ARENA(arena);
    *whole = (dc_moments){0};
    reduction.totals = dc_arena_alloc(&arena, plan->group_lines, sizeof *whole, &team->error);
    double *results =
        dc_arena_alloc(&arena, plan->group_lines, sizeof(double[DC_STATS]), &team->error);
    for (int64_t first = 0; !dc_team_agree(team) && first < lines; first += plan->group_lines) {
        reduction.lines = (dc_range){first, dc_min(plan->group_lines, lines - first)};
        if (run_group(team, device, &reduction, reduction.lines.count, tally))
            break;
        for (int64_t line = 0; line < reduction.lines.count; line++) {
            dc_moments_merge(whole, &reduction.totals[line]);
            finish_line(reduce, &reduction.totals[line], line, reduction.lines.count, results);
        }
        if (!team->rank)
            dc_sink_write(sink, result_rectangle(reduce, reduction.lines), results, &team->error);
    }
    return team->error.status;
}
