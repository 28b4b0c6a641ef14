/* Scatter plots of rows with any number of columns. */
#include "io/random.h"
#include "learn/commands/resident.h"

enum { MOST_POINTS = 2000, COLOURS = 8, POWERS = 30 };

static double dot(const double *a, const double *b, int64_t count) {
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

/* The centred rows' places along their widest direction, by the power method. It takes that part
 * out of the rows. */
static void take_widest(double *rows, int64_t count, int64_t columns, double *direction,
                        double *places) {
    for (int64_t i = 0; i < count; i++)
        places[i] = dc_random_uniform(&(dc_random){0, (uint64_t)i}) - 0.5;
    for (int power = 0; power < POWERS; power++) {
        memset(direction, 0, (size_t)DC_DOUBLES(columns));
        const double size = sqrt(dot(places, places, count));
        for (int64_t i = 0; i < count && size > 0; i++)
            for (int64_t k = 0; k < columns; k++)
                direction[k] += places[i] / size * rows[i * columns + k];
        const double length = sqrt(dot(direction, direction, columns));
        for (int64_t k = 0; k < columns && length > 0; k++)
            direction[k] /= length;
        for (int64_t i = 0; i < count; i++)
            places[i] = dot(rows + i * columns, direction, columns);
    }
    for (int64_t i = 0; i < count * columns; i++)
        rows[i] -= places[i / columns] * direction[i % columns];
}

/* A single column is plotted against the row's place. */
static bool flatten(const dc_scatter *scatter, double places[2][MOST_POINTS]) {
    const int64_t count = scatter->count, columns = scatter->columns;
    for (int64_t i = 0; i < count && columns <= 2; i++) {
        places[0][i] = columns == 2 ? scatter->rows[2 * i] : (double)i;
        places[1][i] = scatter->rows[columns * i + columns - 1];
    }
    if (columns <= 2)
        return true;
    DC_SCOPED_ARENA(arena);
    double *rows = dc_arena_alloc(&arena, (count + 1) * columns, sizeof *rows, &(dc_error){0});
    if (!rows)
        return false;
    double *mean = rows + count * columns;
    for (int64_t i = 0; i < count * columns; i++)
        mean[i % columns] += scatter->rows[i] / (double)count;
    for (int64_t i = 0; i < count * columns; i++)
        rows[i] = scatter->rows[i] - mean[i % columns];
    for (int axis = 0; axis < 2; axis++)
        take_widest(rows, count, columns, mean, places[axis]);
    return true;
}

void dc_draw_scatter(FILE *page, dc_scatter scatter) {
    double places[2][MOST_POINTS], x[MOST_POINTS], y[MOST_POINTS];
    scatter.count = dc_min(scatter.count, MOST_POINTS);
    if (!flatten(&scatter, places))
        return;
    dc_plot plots[COLOURS];
    dc_word names[COLOURS];
    const int colours = (int)dc_max(1, dc_min(scatter.group_count, COLOURS));
    for (int colour = 0, taken = 0; colour < colours; colour++) {
        names[colour] =
            scatter.names ? dc_excerpt(scatter.names[colour]) : dc_word_printf("%d", colour);
        plots[colour] =
            (dc_plot){scatter.groups && scatter.group_count <= COLOURS ? names[colour].text : NULL,
                      DC_MARK_SCATTER, 0, x + taken, y + taken};
        for (int64_t i = 0; i < scatter.count; i++)
            if (!scatter.groups || scatter.groups[i] % COLOURS == colour) {
                x[taken] = places[0][i];
                y[taken++] = places[1][i];
                plots[colour].count++;
            }
    }
    const dc_axis across = {scatter.columns > 2    ? "principal component 1"
                            : scatter.columns == 2 ? "column 0"
                                                   : "row"};
    const dc_axis up = {scatter.columns > 2    ? "principal component 2"
                        : scatter.columns == 2 ? "column 1"
                                               : "column 0"};
    dc_draw_plots(page, &(dc_chart){scatter.title, across, up}, plots, colours);
}
