/* A product of matrices that are split by rows. Each rank's rows of B go to all ranks in turn, and
 * those multiply them with the matching columns of their own rows of A. */
#include "api/arguments.h"
#include "api/workplace.h"
#include "arrays/product.h"
#include "base/words.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    int64_t rows, inner, columns, b_rows;
    const double *a, *b;
    double *c;
    dc_means means; /* of this rank alone */
    dc_arena arena;
} multiplication;

static bool overlap(const double *one, int64_t count, const double *other, int64_t other_count) {
    return count && other_count && (uintptr_t)one < (uintptr_t)(other + other_count) &&
           (uintptr_t)other < (uintptr_t)(one + count);
}

static dc_status check(dc_team *team, const multiplication *call) {
    const int64_t rows = call->rows, inner = call->inner, columns = call->columns;
    if (dc_check_array(team, "a", call->a, rows, inner) &&
        dc_check_array(team, "b", call->b, call->b_rows, columns) &&
        dc_check_array(team, "c", call->c, rows, columns) &&
        (overlap(call->c, rows * columns, call->a, rows * inner) ||
         overlap(call->c, rows * columns, call->b, call->b_rows * columns)))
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

static void multiply_part(dc_team *alone, dc_device *device, const multiplication *call,
                          dc_range depth, const double *b_part, double *out) {
    dc_array a = {0}, b = {0};
    dc_array_in_memory(&a, (dc_rows){(void *)(call->a + depth.first), call->inner, DC_DOUBLE},
                       (dc_shape){2, {call->rows, depth.count}}, &alone->error);
    dc_array_in_memory(&b, (dc_rows){(void *)b_part, call->columns, DC_DOUBLE},
                       (dc_shape){2, {depth.count, call->columns}}, &alone->error);
    if (!alone->error.status) {
        const dc_product product = {{&a}, {&b}, DC_DOUBLE};
        const dc_product_plan plan = dc_plan_product(&product, call->means);
        const dc_array_sink sink = {{2, {call->rows, call->columns}}, DC_DOUBLE, out};
        if (plan.need.host > call->means.room.host || plan.need.device > call->means.room.device)
            dc_error_set(&alone->error, DC_REFUSED,
                         "the product's smallest tiles do not fit; allow more memory");
        else
            dc_product_run(alone, device, &product, &plan, &sink, &(dc_pipeline_tally){0});
    }
    dc_array_close(alone, &a);
    dc_array_close(alone, &b);
}

static dc_status multiply(distcompute_context *context, dc_workplace *place, multiplication *call) {
    dc_team *team = &context->team;
    const int64_t size = call->rows * call->columns, width = sizeof(double);
    const int64_t most = dc_team_allreduce_integer(team, DC_MAX, call->b_rows);
    const int64_t visiting_size = team->size > 1 ? most * call->columns : 0,
                  part_size = most < call->inner ? size : 0;
    call->means = dc_workplace_means(place);
    call->means.ranks = 1;
    call->means.room.host -= (visiting_size + part_size) * width;
    if (call->means.room.host < 0)
        dc_error_set(&team->error, DC_REFUSED,
                     "the product needs %s on rank %d for parts of b and c; allow more memory",
                     dc_say_bytes((visiting_size + part_size) * width).text, team->rank);
    double *visiting = dc_arena_alloc(&call->arena, visiting_size, width, &team->error);
    double *part = dc_arena_alloc(&call->arena, part_size, width, &team->error);
    dc_workplace_start_blas(place, place->job.threads);
    DC_TRY(dc_team_agree(team));
    dc_range depth = {0, 0};
    for (int rank = 0; rank < team->size; rank++) {
        depth = (dc_range){dc_range_end(depth), call->b_rows};
        dc_team_broadcast(team, rank, &depth.count, sizeof depth.count);
        double *b_part = rank == team->rank ? (double *)call->b : visiting;
        dc_team_broadcast(team, rank, b_part, depth.count * call->columns * width);
        if (!depth.count || !size)
            continue;
        multiply_part(&context->alone, &place->job.device, call, depth, b_part,
                      depth.first ? part : call->c);
        if (!depth.first)
            continue;
#pragma omp parallel for simd if (size > 1 << 16)
        for (int64_t i = 0; i < size; i++)
            call->c[i] += part[i];
    }
    if (size && !call->inner)
        memset(call->c, 0, (size_t)(size * width));
    return DC_OK;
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
    dc_workplace *place = dc_workplace_enter(context, operations >= DC_LARGE_OPERATIONS);
    if (place) {
        multiply(context, place, &call);
        dc_workplace_leave(place);
    }
    dc_arena_free(&call.arena);
    return dc_call_end(context);
}
