#include "base/profile.h"

#include <time.h>

double dc_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

dc_profile dc_profile_start(void) {
    return (dc_profile){.current = DC_PHASE_START, .since = dc_now()};
}

dc_phase dc_profile_enter(dc_profile *profile, dc_phase phase) {
    double now = dc_now();
    dc_phase ended = profile->current;
    profile->seconds[ended] += now - profile->since;
    profile->current = phase;
    profile->since = now;
    return ended;
}

const char *dc_phase_name(dc_phase phase) {
    static const char *const names[DC_PHASES] = {"start",    "read",  "compute",
                                                 "exchange", "write", "verify"};
    return names[phase];
}
