#include "io/report/curve.h"

#include "io/text/table.h"

#include <math.h>

enum { ROWS_AT_ONCE = 1 << 18 };

typedef struct {
    int64_t row;
    double x, y;
} point;

static void keep(dc_curve *curve, point kept) {
    curve->x[curve->count] = kept.x;
    curve->y[curve->count++] = kept.y;
}

/* `extremes` holds the lowest and the highest point so far of the stretch. */
static void offer(dc_curve *curve, point extremes[2], point next) {
    int64_t stretch = dc_ceil_div(curve->rows, DC_CURVE_STRETCHES);
    bool first = next.row % stretch == 0;
    if (first || next.y < extremes[0].y || isnan(extremes[0].y))
        extremes[0] = next;
    if (first || next.y > extremes[1].y || isnan(extremes[1].y))
        extremes[1] = next;
    if ((next.row + 1) % stretch && next.row + 1 < curve->rows)
        return;
    bool falls = extremes[1].row < extremes[0].row;
    keep(curve, extremes[falls]);
    if (extremes[0].row != extremes[1].row)
        keep(curve, extremes[!falls]);
}

static dc_status thin(dc_curve *curve, dc_table *table, const char *columns, dc_error *error) {
    int64_t *chosen = dc_arena_alloc(&table->arena, table->layout.columns, sizeof *chosen, error);
    dc_column_sink *sinks =
        dc_arena_alloc(&table->arena, table->layout.columns, sizeof *sinks, error);
    double(*values)[2] = dc_arena_alloc(&table->arena, ROWS_AT_ONCE, sizeof *values, error);
    DC_TRY(error->status);
    if (dc_table_choose(table, columns, chosen, error) != 2)
        return dc_refuse(error, "%s must have the columns %s", table->text.input->path, columns);
    for (int i = 0; i < 2; i++)
        sinks[chosen[i]] = (dc_column_sink){&values[0][i], 2};
    point extremes[2] = {{0}};
    curve->rows = table->rows;
    for (int64_t first = 0; first < table->rows; first += ROWS_AT_ONCE) {
        dc_range rows = {first, dc_min(ROWS_AT_ONCE, table->rows - first)};
        DC_TRY(dc_table_read(table, rows, NULL, sinks, NULL, NULL, error));
        for (int64_t i = 0; i < rows.count; i++)
            offer(curve, extremes, (point){first + i, values[i][0], values[i][1]});
    }
    return DC_OK;
}

static dc_status read_table(dc_team *team, dc_curve *curve, const char *path, const char *columns) {
    DC_SCOPED_INPUT(input);
    dc_text text;
    dc_table table = {0};
    curve->rows = curve->count = 0;
    if (!dc_input_open(&input, path, &team->error) && !dc_text_recognise(&text, &input))
        dc_error_set(&team->error, DC_REFUSED,
                     "%s is not text; put back the file that the run wrote", path);
    if (!dc_team_agree(team) && !dc_table_open(team, &table, &text, (dc_text_options){0}))
        thin(curve, &table, columns, &team->error);
    dc_table_close(&table);
    return dc_team_agree(team);
}

/* What the reader notes about the file's layout is of no use, since the program wrote it. */
dc_status dc_curve_read(dc_team *team, dc_curve *curve, const char *path, const char *columns) {
    const dc_listener listener = team->listener;
    team->listener = (dc_listener){0};
    const dc_status status = read_table(team, curve, path, columns);
    team->listener = listener;
    return status;
}

static double reach_of(dc_team *team, const char *path, const char *columns) {
    dc_curve curve;
    const dc_status status = dc_curve_read(team, &curve, path, columns);
    team->error.status = DC_OK;
    if (status)
        return NAN;
    double reach = 0;
    for (int64_t i = 0; i < curve.count; i++)
        reach = fmax(reach, fabs(curve.y[i]));
    return reach;
}

bool dc_curve_exceeds(dc_team *team, const char *path, const char *columns, const char *others) {
    const double reach = reach_of(team, path, columns);
    return reach > 2 * reach_of(team, path, others);
}
