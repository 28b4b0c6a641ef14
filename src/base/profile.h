/* The clock, and where a rank's main thread spends its time. */
#pragma once

#include <stdint.h>

typedef enum {
    DC_PHASE_START,
    DC_PHASE_READ,
    DC_PHASE_COMPUTE,
    DC_PHASE_EXCHANGE,
    DC_PHASE_WRITE,
    DC_PHASE_VERIFY,
    DC_PHASES
} dc_phase;

typedef struct {
    dc_phase current;
    double since;
    double seconds[DC_PHASES];
    int64_t bytes_sent, messages_sent;
} dc_profile;

/* Seconds on a clock that never jumps. */
double dc_now(void);

dc_profile dc_profile_start(void);

/* Charges the time so far to the phase that ends here, and returns that phase. */
dc_phase dc_profile_enter(dc_profile *profile, dc_phase phase);

const char *dc_phase_name(dc_phase phase);
