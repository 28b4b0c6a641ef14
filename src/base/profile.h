/* The clock, and where a rank's main thread spends its time. */
#pragma once

#include "base/trace.h"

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
    dc_trace *trace;           /* or NULL */
    dc_trace_span *phase_span; /* the current one, if the trace had room for it */
    const dc_ranges *ranges;   /* or NULL */
} dc_profile;

/* Seconds on a clock that never jumps. */
double dc_now(void);

dc_profile dc_profile_start(void);

/* Charges the time so far to the phase that ends here, and returns that phase. */
dc_phase dc_profile_enter(dc_profile *profile, dc_phase phase);

/* These start recording, from the current phase on; NULL stops it. Call them outside any span. */
void dc_profile_use_trace(dc_profile *profile, dc_trace *trace);
void dc_profile_use_ranges(dc_profile *profile, const dc_ranges *ranges);

/* Starts a span now, within the current phase. Returns NULL if there is no trace or no room in it;
 * end it all the same. */
dc_trace_span *dc_span_begin(dc_profile *profile, dc_trace_span span);
void dc_span_end(dc_profile *profile, dc_trace_span *span);

const char *dc_phase_name(dc_phase phase);
