/* A product of the callers' matrices, which are split by rows. */
#include "api/arguments.h"
#include "api/cached_device.h"
#include "api/card_arrays.h"
#include "arrays/card_product.h"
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

static void multiply_in_tiles(dc_team *team, dc_device *device, const multiplication *call,
                              const dc_range *b_rows, dc_budget budget) {
    dc_array a, b;
    dc_array_in_memory(&a, (dc_rows){(void *)call->a, call->inner, DC_DOUBLE},
                       (dc_shape){2, {call->rows, call->inner}}, &team->error);
    dc_array_in_memory(&b, (dc_rows){(void *)call->b, call->columns, DC_DOUBLE},
                       (dc_shape){2, {call->b_rows, call->columns}}, &team->error);
    if (!dc_team_agree(team)) {
        const dc_product product = {
            {&a}, {&b}, DC_DOUBLE, b_rows, dc_team_allreduce_integer(team, DC_MAX, call->rows)};
        const dc_product_plan plan = dc_plan_product(&product, budget);
        const dc_array_sink sink = {{2, {call->rows, call->columns}}, DC_DOUBLE, call->c};
        if (plan.need.host > budget.room.host || plan.need.device > budget.room.device)
            dc_error_set(&team->error, DC_REFUSED,
                         "the product's smallest tiles do not fit; allow more memory");
        else
            dc_product_run(team, device, &product, &plan, &sink, &(dc_pipeline_tally){0});
    }
    dc_arena_free(&a.arena);
    dc_arena_free(&b.arena);
}

enum { MATRICES = 3 };

/* Returns whether any rank has a matrix on its card, and refuses those that then are not. */
static bool are_on_cards(dc_team *team, const dc_caller_array *arrays) {
    bool any = false;
    for (int i = 0; i < MATRICES; i++)
        any |= arrays[i].on_card;
    any = dc_team_allreduce_integer(team, DC_MAX, any);
    for (int i = 0; any && i < MATRICES; i++)
        if (arrays[i].count && !arrays[i].on_card)
            dc_error_set(&team->error, DC_REFUSED,
                         "on rank %d, %s is not on the GPU, and another matrix is; put all of them "
                         "there, or none",
                         team->rank, arrays[i].name);
    return any;
}

static void multiply(dc_team *team, dc_cached_device *cached, const multiplication *call,
                     const dc_caller_array *arrays) {
    DC_SCOPED_ARENA(arena);
    dc_device *device = &cached->job.device;
    dc_range *b_rows = dc_arena_alloc(&arena, team->size, sizeof *b_rows, &team->error);
    const dc_range own = dc_own_rows(team, call->b_rows, &(int64_t){0});
    const dc_budget budget = dc_cached_device_budget(cached);
    const bool on_cards = are_on_cards(team, arrays);
    dc_cached_device_start_blas(cached, cached->job.threads);
    if (dc_team_agree(team))
        return;
    dc_team_allgather(team, &own, b_rows, sizeof own);
    if (on_cards)
        dc_card_product_run(team, device,
                            &(dc_card_product){call->rows, call->inner, call->columns, call->a,
                                               call->b, call->c, b_rows},
                            budget.room);
    else
        multiply_in_tiles(team, device, call, b_rows, budget);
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
    dc_caller_array arrays[MATRICES] = {
        {"a", a, rows * inner}, {"b", b, b_rows * columns}, {"c", c, rows * columns}};
    dc_cached_device *cached = dc_find_card_arrays(context, arrays, MATRICES);
    if (!cached && !team->error.status)
        cached = dc_cached_device_acquire(context, operations >= DC_LARGE_OPERATIONS);
    if (cached) {
        multiply(team, cached, &call, arrays);
        dc_cached_device_release(cached);
    }
    return dc_call_end(context);
}
