/* The exact sum. It runs on the CPU, since one pass costs less than a copy to a card. */
#include "api/arguments.h"
#include "api/context.h"
#include "device/modules.h"
#include "host/arrays/arrays.h"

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
        dc_moments total = dc_host_moments(isa, count, values);
        dc_team_merge_moments(team, &total, 1);
        *sum = dc_moments_stat(&total, DC_STAT_SUM);
    }
    return dc_call_end(context);
}
