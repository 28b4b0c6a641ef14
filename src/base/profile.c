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

static dc_trace_span *add_span(dc_trace *trace, dc_trace_span span, double start) {
    if (trace->count == trace->capacity) {
        trace->cut_at = trace->cut_at != 0 ? trace->cut_at : start;
        return NULL;
    }
    span.start = start;
    trace->spans[trace->count] = span;
    return &trace->spans[trace->count++];
}

static void trace_phase(dc_profile *profile, double start) {
    if (profile->phase_span)
        profile->phase_span->end = start;
    dc_trace_span span = {.name = dc_phase_name(profile->current), .row = DC_ROW_HOST};
    profile->phase_span = profile->trace ? add_span(profile->trace, span, start) : NULL;
}

void dc_profile_use_trace(dc_profile *profile, dc_trace *trace) {
    profile->trace = trace;
    trace_phase(profile, trace ? profile->since : dc_now());
}

void dc_profile_use_ranges(dc_profile *profile, const dc_ranges *ranges) {
    if (profile->ranges)
        profile->ranges->pop();
    profile->ranges = ranges;
    if (ranges)
        ranges->push(dc_phase_name(profile->current));
}

dc_trace_span *dc_span_begin(dc_profile *profile, dc_trace_span span) {
    if (profile->ranges)
        profile->ranges->push(span.name);
    return profile->trace ? add_span(profile->trace, span, dc_now()) : NULL;
}

void dc_span_end(dc_profile *profile, dc_trace_span *span) {
    if (span)
        span->end = dc_now();
    if (profile->ranges)
        profile->ranges->pop();
}

dc_phase dc_profile_enter(dc_profile *profile, dc_phase phase) {
    double now = dc_now();
    dc_phase ended = profile->current;
    profile->seconds[ended] += now - profile->since;
    profile->current = phase;
    profile->since = now;
    if (profile->trace && phase != ended)
        trace_phase(profile, now);
    if (profile->ranges && phase != ended)
        dc_profile_use_ranges(profile, profile->ranges);
    return ended;
}

const char *dc_phase_name(dc_phase phase) {
    static const char *const names[DC_PHASES] = {"start",    "read",  "compute",
                                                 "exchange", "write", "verify"};
    return names[phase];
}
