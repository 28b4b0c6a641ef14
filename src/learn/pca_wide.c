/* A table with more columns than rows. Ranks share out the columns, and sum the products of the
 * rows with each other. A strip holds whole columns, so they are centred as they are loaded. */
#include "learn/pca.h"

typedef struct {
    dc_strips strips;
    dc_pca *pca;
    double *matrix; /* on the device: the products, or their eigenvectors */
} wide_pass;

static void centre(dc_pca *pca, int64_t column, double *values, int64_t rows) {
    double sum = 0, squares = 0;
    const double first = values[0];
    for (int64_t row = 0; row < rows; row++)
        sum += values[row] - first;
    const double offset = sum / (double)rows;
    for (int64_t row = 0; row < rows; row++) {
        values[row] = values[row] - first - offset;
        squares += values[row] * values[row];
    }
    pca->model.mean[column] = first + offset;
    dc_pca_set_column(pca, column, squares, rows);
    for (int64_t row = 0; pca->standardize && row < rows; row++)
        values[row] /= pca->model.scale[column];
}

/* Each column becomes a row of the strip. */
static void load_columns(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const wide_pass *pass = work;
    const dc_array *table = pass->strips.learner->table;
    const dc_range strip = dc_strip_lines(work, slot->index);
    const dc_rectangle rectangle =
        dc_rectangle_portion((dc_rectangle){strip, {0, table->rows}}, portion);
    double *to =
        (double *)slot->buffer[DC_IN_A] + (rectangle.rows.first - strip.first) * table->rows;
    dc_read_doubles((dc_view){table, true}, rectangle, to, error);
    for (int64_t column = rectangle.rows.first;
         column < dc_range_end(rectangle.rows) && !error->status; column++, to += table->rows) {
        centre(pass->pca, column, to, table->rows);
        if (!isfinite(pass->pca->model.mean[column])) /* to find the row */
            dc_read_finite(table, (dc_rectangle){rectangle.columns, {column, 1}},
                           (dc_rows){to, 1, DC_DOUBLE}, error);
    }
}

static void add_strip(void *work, dc_device *device, const dc_slot *slot) {
    const wide_pass *pass = work;
    const int64_t rows = pass->strips.learner->table->rows;
    dc_gemm(device, DC_ADD_GRAM, rows, rows, dc_strip_lines(work, slot->index).count,
            slot->buffer[DC_IN_A], slot->buffer[DC_IN_A], pass->matrix);
}

dc_status dc_wide_products(dc_strips strips, dc_pca *pca, double *products) {
    dc_team *team = strips.learner->team;
    dc_device *device = strips.learner->device;
    const dc_array *table = strips.learner->table;
    const int64_t count = table->rows * table->rows;
    dc_device_mark mark = dc_device_now(device);
    wide_pass pass = {strips, pca, dc_mirror(device, products, count)};
    dc_strips_run(&pass.strips, (dc_tile_work){.load = load_columns, .compute = add_strip});
    dc_mirror_fetch(device, products, pass.matrix, count);
    dc_device_release(device, mark);
    dc_error_adopt(&team->error, &device->error);
    DC_TRY(dc_team_agree(team));
    dc_team_allreduce_reals(team, DC_SUM, products, count);
    dc_team_allgather_in_place(team, pca->model.mean, DC_DOUBLES(table->columns));
    dc_team_allgather_in_place(team, pca->model.scale, DC_DOUBLES(table->columns));
    dc_team_allgather_in_place(team, pca->column_variances, DC_DOUBLES(table->columns));
    return DC_OK;
}

static void multiply_strip(void *work, dc_device *device, const dc_slot *slot) {
    const wide_pass *pass = work;
    dc_gemm(device, DC_TRANSPOSE_B, pass->pca->components, dc_strip_lines(work, slot->index).count,
            pass->strips.learner->table->rows, pass->matrix, slot->buffer[DC_IN_A],
            slot->buffer[DC_OUT]);
}

static void store_loadings(void *work, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const wide_pass *pass = work;
    const dc_pca *pca = pass->pca;
    const dc_array_sink sink = {
        {2, {pca->components, dc_model_columns(&pca->model)}}, DC_DOUBLE, pca->model.weights};
    dc_store_portion(&sink, (dc_rectangle){{0, pca->components}, dc_strip_lines(work, slot->index)},
                     portion, slot->buffer[DC_OUT], error);
}

dc_status dc_wide_components(const dc_learner *learner, dc_pca *pca, const double *vectors) {
    const int64_t rows = learner->table->rows, count = dc_model_weights(&pca->model);
    wide_pass pass = {
        dc_plan_strips(learner, (dc_strip_spec){.of_columns = true,
                                                .in = DC_DOUBLES(rows),
                                                .out = DC_DOUBLES(pca->components),
                                                .mirrored = DC_DOUBLES(pca->components * rows),
                                                .host = DC_DOUBLES(count)}),
        pca};
    DC_TRY(dc_strips_check(&pass.strips));
    pca->model.weights = dc_learner_reals(learner, count);
    dc_device_mark mark = dc_device_now(learner->device);
    pass.matrix = dc_mirror(learner->device, vectors, pca->components * rows);
    dc_strips_run(
        &pass.strips,
        (dc_tile_work){.load = load_columns, .compute = multiply_strip, .store = store_loadings});
    dc_device_release(learner->device, mark);
    DC_TRY(learner->team->error.status);
    dc_team_allgather_in_place(learner->team, pca->model.weights, DC_DOUBLES(count));
    return DC_OK;
}
