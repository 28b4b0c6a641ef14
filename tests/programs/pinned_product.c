/* pinned_product ROWS DEPTH COLUMNS CARD_BYTES writes the doubles of A B to standard output. The
 * values of A count up modulo 17 and those of B modulo 13. All three have gaps between their rows.
 */
#include "backend/arrays.h"
#include "backend/choice.h"
#include "mpi/world.h"
#include "workloads/matrix/product.h"

#include <stdio.h>
#include <stdlib.h>

enum { GAP = 3 };

static dc_rows pin(dc_device *card, const int64_t *extent, int modulus) {
    const int64_t stride = extent[1] + GAP;
    double *values =
        dc_device_alloc(card, DC_PINNED_MEMORY, extent[0] * stride * (int64_t)sizeof *values);
    for (int64_t i = 0; values && i < extent[0] * extent[1]; i++)
        values[i / extent[1] * stride + i % extent[1]] = (double)(i % modulus);
    return (dc_rows){values, stride, DC_DOUBLE};
}

static void multiply(dc_team *team, dc_device *card, const int64_t given[4]) {
    const dc_shape shapes[] = {
        {2, {given[0], given[1]}}, {2, {given[1], given[2]}}, {2, {given[0], given[2]}}};
    const dc_rows rows[] = {pin(card, shapes[0].extent, 17), pin(card, shapes[1].extent, 13),
                            pin(card, shapes[2].extent, 11)};
    dc_array arrays[2];
    for (int i = 0; i < 2; i++)
        dc_array_in_memory(&arrays[i], rows[i], shapes[i], &team->error);
    const dc_product product = {{&arrays[0]}, {&arrays[1]}, DC_DOUBLE, rows};
    const dc_product_plan plan =
        dc_plan_product(&product, (dc_means){1, 1, true, .room = {0, given[3]}});
    card->backend->arrays->start_blas(card, 1);
    dc_product_run(team, card, &product, &plan, NULL, &(dc_pipeline_tally){0});
    for (int64_t row = 0; !team->error.status && row < given[0]; row++)
        fwrite(dc_rows_at(rows[2], row, 0).reals, sizeof(double), (size_t)given[2], stdout);
    for (int i = 0; i < 2; i++)
        dc_array_close(team, &arrays[i]);
}

int main(int argc, char **argv) {
    int64_t given[4] = {0};
    for (int i = 1; i < argc && i <= 4; i++)
        given[i - 1] = strtoll(argv[i], NULL, 10);
    dc_team team = {0};
    dc_device card = {0};
    dc_world_start(&team, true);
    const dc_backend *gpu = dc_load_gpu_backend(&team.error);
    if (gpu && !dc_device_open(&card, gpu, 0, DC_ISA_PORTABLE))
        multiply(&team, &card, given);
    const bool failed = dc_error_adopt(&team.error, &card.error);
    if (failed)
        fprintf(stderr, "%s\n", team.error.message);
    dc_device_close(&card);
    dc_world_end(&team);
    return failed;
}
