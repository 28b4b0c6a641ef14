/* The exact sum. One pass over the values costs less than their trip to a card. */
#include "api/arguments.h"
#include "api/context.h"
#include "backend/arrays.h"
#include "backend/choice.h"

enum { PIECE = 1 << 18 };

static void add_up(dc_isa isa, int64_t count, const double *values, dc_moments *total) {
#pragma omp parallel for if (count > PIECE)
    for (int64_t first = 0; first < count; first += PIECE) {
        dc_moments piece;
        const dc_array_job job = {DC_DOUBLE, 1, dc_min(PIECE, count - first), values + first,
                                  .out = &piece};
        dc_host_backend.arrays->moments(&(dc_device){.isa = isa}, DC_STREAM_COMPUTE, &job);
#pragma omp critical(dc_sum)
        dc_moments_merge(total, &piece);
    }
}

distcompute_status distcompute_sum(distcompute_context *context, int64_t count,
                                   const double *values, double *sum) {
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    dc_team *team = &context->team;
    dc_isa isa;
    dc_choose_isa(&isa, &team->error);
    dc_check_array(team, "values", values, count, 1);
    dc_check_array(team, "sum", sum, 1, 1);
    if (!DC_AGREE_ON_CALL(team, {0})) {
        dc_moments total = {0};
        add_up(isa, count, values, &total);
        dc_team_merge_moments(team, &total, 1);
        *sum = dc_moments_stat(&total, DC_STAT_SUM);
    }
    return dc_call_end(context);
}
