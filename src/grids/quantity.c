#include "grids/quantity.h"

#include "base/checksum.h"
#include "base/words.h"

#include <string.h>

/* A thread's share of the work at a time, in cells. */
enum { PORTION = 1 << 18 };

bool dc_quantity_allows(const dc_quantity *quantity, dc_precision precision, double value) {
    value = precision == DC_SINGLE ? (float)value : value;
    return isfinite(value) && (quantity->rule == DC_ABOVE_ZERO     ? value > 0
                               : quantity->rule == DC_NOT_NEGATIVE ? value >= 0
                                                                   : true);
}

const char *dc_quantity_rule(const dc_quantity *quantity, dc_precision precision) {
    static const char *const rules[][2] = {
        [DC_ANY_SIGN] = {"finite in single precision", "finite"},
        [DC_NOT_NEGATIVE] = {"0 or more, and finite in single precision", "0 or more, and finite"},
        [DC_ABOVE_ZERO] = {"above 0 and finite in single precision", "above 0, and finite"}};
    return rules[quantity->rule][precision];
}

/* An array's rows are the grid's planes. */
static dc_status read_planes(const dc_array *array, const dc_grid *grid, dc_brick brick, dc_rows to,
                             dc_error *error) {
    const dc_view view = {array};
    const dc_range rows = brick.axis[1], span = brick.axis[2];
    const int64_t width = grid->extent[2];
    if (rows.count == 1 || span.count == width)
        return dc_view_read(
            view, (dc_rectangle){brick.axis[0], {rows.first * width + span.first, to.stride}}, to,
            error);
    if (array->grain_rows * array->grain_columns == 1) {
        for (int64_t y = 0; y < rows.count && !error->status; y++)
            dc_view_read(
                view,
                (dc_rectangle){brick.axis[0], {(rows.first + y) * width + span.first, span.count}},
                dc_rows_at(to, 0, y * span.count), error);
        return error->status;
    }
    /* Row by row, each compressed chunk would be unpacked many times. */
    const int64_t bytes = dc_real_bytes(to.precision), lines = brick.axis[0].count * rows.count;
    DC_SCOPED_ARENA(arena);
    dc_rows whole = {dc_arena_alloc(&arena, lines * width, bytes, error), rows.count * width,
                     to.precision};
    if (whole.reals)
        dc_view_read(view, (dc_rectangle){brick.axis[0], {rows.first * width, whole.stride}}, whole,
                     error);
    for (int64_t line = 0; whole.reals && line < lines; line++)
        memcpy(dc_rows_at(to, 0, line * span.count).reals,
               dc_rows_at(whole, 0, line * width + span.first).reals, (size_t)(span.count * bytes));
    return error->status;
}

dc_status dc_brick_read(const dc_array *array, const dc_grid *grid, dc_brick brick,
                        dc_precision precision, void *values, dc_error *error) {
    if (!dc_brick_size(brick))
        return DC_OK;
    const dc_rows to = {values, brick.axis[1].count * brick.axis[2].count, precision};
    const dc_range planes = brick.axis[0];
    const int64_t grain = array->by_columns ? dc_max(64, array->grain_rows) : array->grain_rows;
    const int64_t height = dc_ceil_div(dc_ceil_div(PORTION, to.stride), grain) * grain;
#pragma omp parallel for schedule(dynamic) if (!array->main_thread_only)
    for (int64_t first = planes.first / height * height; first < dc_range_end(planes);
         first += height) {
        dc_brick part = brick;
        dc_error own = {0};
        part.axis[0] = dc_range_overlap(planes, (dc_range){first, height});
        if (read_planes(array, grid, part, dc_rows_at(to, part.axis[0].first - planes.first, 0),
                        &own)) {
#pragma omp critical
            dc_error_adopt(error, &own);
        }
    }
    return error->status;
}

dc_status dc_brick_write(dc_team *team, const dc_array_sink *sink, int64_t index,
                         const int64_t extent[DC_AXES], dc_brick own, void *values) {
    DC_SCOPED_ARENA(arena);
    dc_stripes stripes;
    DC_TRY(dc_stripes_gather(team, &stripes, extent, own, dc_real_bytes(sink->precision), values,
                             &arena));
    for (int64_t i = 0; i < stripes.count; i++)
        stripes.stripe[i].cells.first += index * dc_brick_size(dc_brick_of(extent));
    dc_sink_write_stripes(sink, stripes, &team->error);
    return dc_team_agree(team);
}

static dc_status refuse_cell(dc_team *team, const dc_grid *grid, const dc_quantity *quantity,
                             dc_precision precision, int64_t index, double value) {
    dc_team_allgather_in_place(team, &value, sizeof value);
    return dc_refuse(
        &team->error, "%s holds %s at the index %s; %s%s must be %s", quantity->array.name,
        dc_say_real(value).text, dc_grid_say_cell(grid, index).text, quantity->name ? "--" : "",
        quantity->name ? quantity->name : "a field", dc_quantity_rule(quantity, precision));
}

static dc_status check_values(dc_team *team, const dc_grid *grid, dc_quantity *quantity,
                              dc_brick own, dc_precision precision, const void *values) {
    const int64_t bytes = dc_real_bytes(precision), width = own.axis[2].count;
    const int64_t rows = own.axis[0].count * own.axis[1].count;
    double least = INFINITY, least_positive = INFINITY, most = -INFINITY;
    int64_t bad = INT64_MAX;
    uint64_t checksum = 0;
#pragma omp parallel for reduction(min : least, least_positive, bad) reduction(max : most) \
    reduction(+ : checksum) if (rows * width > PORTION)
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t cell = row * width; cell < (row + 1) * width; cell++) {
            double value = dc_real_at(values, precision, cell);
            least = value < least ? value : least;
            least_positive = value > 0 && value < least_positive ? value : least_positive;
            most = value > most ? value : most;
            bad = dc_quantity_allows(quantity, precision, value) ? bad : dc_min(bad, cell);
        }
        checksum += dc_checksum((const char *)values + row * width * bytes, width * bytes,
                                dc_brick_index(own, grid->extent, row * width) * bytes);
    }
    const int64_t index = bad == INT64_MAX ? bad : dc_brick_index(own, grid->extent, bad);
    const int64_t first = dc_team_allreduce_integer(team, DC_MIN, index);
    if (first != INT64_MAX)
        return refuse_cell(team, grid, quantity, precision, first,
                           first == index ? dc_real_at(values, precision, bad) : 0);
    quantity->least = dc_team_allreduce_real(team, DC_MIN, least);
    quantity->least_positive = dc_team_allreduce_real(team, DC_MIN, least_positive);
    quantity->most = dc_team_allreduce_real(team, DC_MAX, most);
    quantity->checksum = dc_team_checksum(team, checksum);
    return DC_OK;
}

dc_status dc_quantity_read(dc_team *team, const dc_grid *grid, dc_quantity *quantity,
                           dc_precision precision, void *values) {
    const dc_brick own = dc_grid_block(grid, team->rank);
    if (!quantity->is_field) {
        for (int64_t cell = 0; cell < dc_brick_size(own); cell++)
            dc_real_set(values, precision, cell, quantity->number);
        return DC_OK;
    }
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_READ);
    DC_TRY(dc_array_prepare(team, &quantity->array));
    dc_brick_read(&quantity->array, grid, own, precision, values, &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(check_values(team, grid, quantity, own, precision, values));
    dc_profile_enter(&team->profile, outer);
    return DC_OK;
}
