#include "cosmology/power.h"

#include "cosmology/transfer.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ROWS = 1 << 22, SIGMA8_STEPS = 1 << 14 };

static dc_status check_rows(const char *name, const dc_linear_power *power, dc_error *error) {
    for (int64_t row = 0; row < power->rows; row++) {
        const double k = power->table[row][0], value = power->table[row][1];
        if (!(k > 0 && value > 0 && isfinite(k) && isfinite(value)))
            return dc_refuse(error,
                             "%s, row %" PRId64 " of the numbers: k is %g and the power %g; both "
                             "must be positive and finite, and not logarithms",
                             name, row + 1, k, value);
        if (row && k <= power->table[row - 1][0])
            return dc_refuse(error,
                             "%s, row %" PRId64 " of the numbers: k is %g after %g; sort the rows "
                             "by rising k, with each k once",
                             name, row + 1, k, power->table[row - 1][0]);
    }
    return DC_OK;
}

/* The first column that has one of these names, in any letter case, or -1. */
static int64_t column_named(const dc_array *array, const char *const *wanted) {
    for (int64_t column = 0; array->names && column < array->columns; column++)
        for (const char *const *name = wanted; *name; name++)
            if (!strcasecmp(dc_say_column(array->names, column).text, *name))
                return column;
    return -1;
}

static dc_status read_rows(dc_team *team, dc_array *array, const dc_array_request *request,
                           dc_linear_power *power, dc_arena *arena) {
    dc_error *error = &team->error;
    DC_TRY(dc_array_open(team, array, *request));
    DC_TRY(dc_choose_array_columns(team, array, 1, request));
    const int64_t k = column_named(array, (const char *[]){"k", NULL});
    const int64_t value = column_named(array, (const char *[]){"power", "P", "Pk", "P(k)", NULL});
    const bool named = k >= 0 && value >= 0;
    if (!named && array->columns != 2)
        return dc_refuse(error,
                         "%s has %" PRId64 " column%s, and --power needs two: k in h/Mpc, and the "
                         "power in (Mpc/h)^3; --columns picks them from more",
                         request->name, array->columns, array->columns == 1 ? "" : "s");
    if (array->rows < 2 || array->rows > MOST_ROWS)
        return dc_refuse(error, "%s: --power needs from 2 to %d rows, not %" PRId64, request->name,
                         MOST_ROWS, array->rows);
    DC_TRY(dc_array_prepare(team, array));
    power->rows = array->rows;
    power->table = dc_arena_alloc(arena, power->rows, sizeof *power->table, error);
    const int64_t columns[] = {named ? k : 0, named ? value : 1};
    for (int i = 0; i < 2 && !error->status; i++)
        dc_view_read((dc_view){array}, (dc_rectangle){{0, power->rows}, {columns[i], 1}},
                     (dc_rows){&power->table[0][i], 2, DC_DOUBLE}, error);
    if (!error->status)
        check_rows(request->name, power, error);
    return dc_team_agree(team);
}

dc_status dc_power_read(dc_team *team, dc_array_request request, dc_linear_power *power,
                        dc_arena *arena) {
    dc_array array = {0};
    const dc_status status = read_rows(team, &array, &request, power, arena);
    dc_array_close(team, &array);
    return status;
}

bool dc_power_covers(const dc_linear_power *power, double low, double high) {
    return !power->rows ||
           (power->table[0][0] <= low * 1.001 && power->table[power->rows - 1][0] >= high / 1.001);
}

double dc_power_at(const dc_linear_power *power, double k) {
    if (!power->rows)
        return power->factor * pow(k, power->index) *
               pow(dc_transfer_function(&power->universe, k), 2);
    int64_t low = 0, high = power->rows - 1;
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        *(power->table[middle][0] <= k ? &low : &high) = middle;
    }
    const double *below = power->table[low], *above = power->table[high];
    return power->factor * below[1] *
           pow(above[1] / below[1], log(k / below[0]) / log(above[0] / below[0]));
}

/* The midpoint rule in ln k, over k^3 P W^2 / (2 pi^2). */
double dc_power_sigma8(const dc_linear_power *power) {
    const double low = fmax(1e-4, power->rows ? power->table[0][0] : 0);
    const double high = fmin(100, power->rows ? power->table[power->rows - 1][0] : INFINITY);
    const double step = log(high / low) / SIGMA8_STEPS;
    double sum = 0;
    for (int i = 0; i < SIGMA8_STEPS; i++) {
        const double k = low * exp((i + 0.5) * step), x = 8 * k;
        const double window = 3 * (sin(x) - x * cos(x)) / (x * x * x);
        sum += k * k * k * dc_power_at(power, k) * window * window;
    }
    return sqrt(sum * step / (2 * M_PI * M_PI));
}
