/* A product of the callers' matrices, which are split by rows. */
#include "api/arguments.h"
#include "api/cached_device.h"
#include "arrays/product.h"

#include <inttypes.h>

typedef struct {
    int64_t rows, inner, columns, b_rows;
    const double *a, *b;
    double *c;
} multiplication;

static dc_status check(dc_team *team, const multiplication *call) {
    const int64_t rows = call->rows, inner = call->inner, columns = call->columns;
    if (dc_check_array(team, "a", call->a, rows, inner) &&
        dc_check_array(team, "b", call->b, call->b_rows, columns) &&
        dc_check_array(team, "c", call->c, rows, columns) &&
        (dc_buffers_overlap(call->c, rows * columns, call->a, rows * inner) ||
         dc_buffers_overlap(call->c, rows * columns, call->b, call->b_rows * columns)))
        dc_error_set(&team->error, DC_REFUSED, "on rank %d, c overlaps a or b", team->rank);
    DC_TRY(DC_AGREE_ON_CALL(team, DC_SAME(inner), DC_SAME(columns)));
    const int64_t b_rows = dc_team_allreduce_integer(team, DC_SUM, call->b_rows);
    if (b_rows != inner)
        return dc_refuse(&team->error,
                         "the inner size of a is %" PRId64 ", and of all ranks' parts of b %" PRId64
                         "; they must match",
                         inner, b_rows);
    return DC_OK;
}

static void multiply(dc_team *team, dc_cached_device *cached, const multiplication *call) {
    dc_array a, b;
    dc_array_in_memory(&a, (dc_rows){(void *)call->a, call->inner, DC_DOUBLE},
                       (dc_shape){2, {call->rows, call->inner}}, &team->error);
    dc_array_in_memory(&b, (dc_rows){(void *)call->b, call->columns, DC_DOUBLE},
                       (dc_shape){2, {call->b_rows, call->columns}}, &team->error);
    dc_range *b_rows = dc_arena_alloc(&b.arena, team->size, sizeof *b_rows, &team->error);
    const dc_range own = dc_own_rows(team, call->b_rows, &(int64_t){0});
    const dc_budget budget = dc_cached_device_budget(cached);
    dc_cached_device_start_blas(cached, cached->job.threads);
    if (!dc_team_agree(team)) {
        dc_team_allgather(team, &own, b_rows, sizeof own);
        const dc_product product = {
            {&a}, {&b}, DC_DOUBLE, b_rows, dc_team_allreduce_integer(team, DC_MAX, call->rows)};
        const dc_product_plan plan = dc_plan_product(&product, budget);
        const dc_array_sink sink = {{2, {call->rows, call->columns}}, DC_DOUBLE, call->c};
        if (plan.need.host > budget.room.host || plan.need.device > budget.room.device)
            dc_error_set(&team->error, DC_REFUSED,
                         "the product's smallest tiles do not fit; allow more memory");
        else
            dc_product_run(team, &cached->job.device, &product, &plan, &sink,
                           &(dc_pipeline_tally){0});
    }
    dc_arena_free(&a.arena);
    dc_arena_free(&b.arena);
}

distcompute_status distcompute_matmul(distcompute_context *context, int64_t rows, int64_t inner,
                                      int64_t columns, const double *a, int64_t b_rows,
                                      const double *b, double *c) {
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    dc_team *team = &context->team;
    multiplication call = {rows, inner, columns, b_rows, a, b, c};
    if (check(team, &call))
        return dc_call_end(context);
    const double operations =
        2 * (double)dc_team_allreduce_integer(team, DC_SUM, rows) * (double)inner * (double)columns;
    dc_cached_device *cached = dc_cached_device_acquire(context, operations >= DC_LARGE_OPERATIONS);
    if (cached) {
        multiply(team, cached, &call);
        dc_cached_device_release(cached);
    }
    return dc_call_end(context);
}
