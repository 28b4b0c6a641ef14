/* The covariance of a table with more rows than columns.
 *
 * Rows are shifted by an origin near their mean. So the ranks' sums can simply be added, and
 * removing the rest of the mean causes little cancellation. If the origin turns out to be far from
 * the mean, the pass is repeated from the mean that it found. */
#include "learn/pca.h"

/* If the origin's squared distance from the mean is FARTHEST variances, 4 bits are lost. */
enum { ORIGIN_ROWS = 256, FARTHEST = 16, MOST_PASSES = 3 };

typedef struct {
    dc_strips strips;
    const double *origin, *ones;
    double *centred, *sums, *products;
} summing;

/* Averages the first rows, as differences from row 0, so that a constant column's origin is
 * exact. */
static dc_status guess_origin(const dc_strips *strips, double *origin) {
    dc_team *team = strips->learner->team;
    const dc_array *table = strips->learner->table;
    const int64_t rows = dc_min(ORIGIN_ROWS, strips->lines), columns = table->columns;
    DC_SCOPED_ARENA(arena);
    double *block =
        team->rank ? NULL : dc_arena_alloc(&arena, rows * columns, sizeof *block, &team->error);
    if (block && !dc_read_finite(table, (dc_rectangle){{0, rows}, {0, columns}},
                                 (dc_rows){block, columns, DC_DOUBLE}, &team->error))
        for (int64_t column = 0; column < columns; column++) {
            double sum = 0;
            for (int64_t row = 1; row < rows; row++)
                sum += block[row * columns + column] - block[column];
            origin[column] = block[column] + sum / (double)rows;
        }
    dc_team_broadcast(team, 0, origin, DC_DOUBLES(columns));
    return dc_team_agree(team);
}

static void add_strip(void *work, dc_device *device, const dc_slot *slot) {
    const summing *pass = work;
    const dc_array *table = pass->strips.learner->table;
    const int64_t rows = dc_strip_lines(work, slot->index).count, columns = table->columns;
    dc_map_columns(device, (dc_columns_job){rows, columns, table->precision, DC_DOUBLE,
                                            slot->buffer[DC_IN_A], pass->centred, pass->origin});
    dc_gemm(device, DC_ACCUMULATE, 1, columns, rows, pass->ones, pass->centred, pass->sums);
    dc_gemm(device, DC_ADD_GRAM, columns, columns, rows, pass->centred, pass->centred,
            pass->products);
}

static dc_status sum_from(dc_strips strips, const double *origin, double *sums, double *products) {
    const dc_learner *learner = strips.learner;
    dc_device *device = learner->device;
    const int64_t columns = learner->table->columns;
    memset(sums, 0, (size_t)DC_DOUBLES(columns));
    memset(products, 0, (size_t)DC_DOUBLES(columns * columns));
    dc_device_mark mark = dc_device_now(device);
    summing pass = {strips,
                    dc_mirror(device, origin, columns),
                    dc_device_ones(learner, strips.lines),
                    dc_device_alloc(device, DC_DEVICE_MEMORY, DC_DOUBLES(strips.lines * columns)),
                    dc_mirror(device, sums, columns),
                    dc_mirror(device, products, columns * columns)};
    dc_strips_run(&pass.strips, (dc_tile_work){.compute = add_strip});
    dc_mirror_fetch(device, sums, pass.sums, columns);
    dc_mirror_fetch(device, products, pass.products, columns * columns);
    dc_device_release(device, mark);
    dc_error_adopt(&learner->team->error, &device->error);
    DC_TRY(dc_team_agree(learner->team));
    dc_team_allreduce_reals(learner->team, DC_SUM, sums, columns);
    dc_team_allreduce_reals(learner->team, DC_SUM, products, columns * columns);
    return DC_OK;
}

/* Moves the origin to the mean, and returns whether that was a long way. */
static bool recentre(const dc_array *table, const double *sums, double *origin, double *products) {
    bool far = false;
    for (int64_t i = 0; i < table->columns; i++) {
        const double offset = sums[i] / (double)table->rows;
        double *row = products + i * table->columns;
        for (int64_t j = i; j < table->columns; j++)
            row[j] -= offset * sums[j];
        far |= offset * sums[i] > FARTHEST * row[i];
        origin[i] += offset;
    }
    return far;
}

dc_status dc_tall_products(dc_strips strips, dc_pca *pca, double *products) {
    dc_team *team = strips.learner->team;
    const dc_array *table = strips.learner->table;
    const int64_t columns = table->columns;
    double *sums = dc_learner_reals(strips.learner, columns), *mean = pca->model.mean;
    DC_TRY(dc_team_agree(team));
    DC_TRY(guess_origin(&strips, mean));
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        DC_TRY(sum_from(strips, mean, sums, products));
        if (!dc_team_allreduce_integer(team, DC_MAX, recentre(table, sums, mean, products)))
            break;
    }
    for (int64_t i = 0; i < columns; i++)
        dc_pca_set_column(pca, i, products[i * columns + i], table->rows);
    for (int64_t i = 0; pca->standardize && i < columns; i++)
        for (int64_t j = i; j < columns; j++)
            products[i * columns + j] /= pca->model.scale[i] * pca->model.scale[j];
    return DC_OK;
}
