#include "particles/system.h"

#include <inttypes.h>

dc_status dc_report_close_pair(dc_team *team, uint64_t a, uint64_t b, int64_t step,
                               dc_precision precision) {
    char when[64] = "";
    if (step)
        dc_append(when, sizeof when, " in step %" PRId64, step);
    dc_error_set(&team->error, step ? DC_FAILED : DC_REFUSED,
                 "the bodies with ids %" PRIu64 " and %" PRIu64 " are at one point%s, or too close "
                 "for their force to be computed; give them a larger --softening%s",
                 a < b ? a : b, a < b ? b : a, when,
                 precision == DC_SINGLE ? ", or try --precision double" : "");
    return team->error.status;
}
