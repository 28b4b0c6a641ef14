#include "device/timing.h"

#include <math.h>
#include <stddef.h>

/* A card's clock drifts from the host's, and CUDA gives the time between two events as a float. So
 * an idle card is compared with the host again once this long has passed. */
#define ANCHOR_SECONDS 0.1

enum { ANCHOR_TRIES = 3 };

typedef struct stopwatch {
    struct stopwatch *next;
    void *began, *ended;
    dc_trace_span *span;
} stopwatch;

typedef struct {
    stopwatch *oldest, *newest;
    double busy_until;
} stream_line;

struct dc_timing {
    dc_trace_span *queueing; /* between dc_timing_begin and dc_timing_end */
    stream_line streams[DC_STREAMS];
    stopwatch *idle;
    void *anchor, *trial; /* NULL where the host's clock serves, or there is no trace */
    double anchor_time;
};

/* The event fires between two readings of the host's clock. The closest pair counts. */
static void set_anchor(dc_device *device) {
    struct dc_timing *timing = device->timing;
    double closest = INFINITY;
    for (int i = 0; i < ANCHOR_TRIES && !device->error.status; i++) {
        void *event = timing->trial;
        double before = dc_now();
        device->backend->record(device, DC_STREAM_UPLOAD, event);
        device->backend->host_wait(device, event);
        double gap = dc_now() - before;
        if (gap < closest) {
            closest = gap;
            timing->trial = timing->anchor;
            timing->anchor = event;
            timing->anchor_time = before + gap / 2;
        }
    }
}

void dc_device_watch(dc_device *device, dc_profile *profile) {
    const dc_backend *backend = device->backend;
    if (device->error.status || (!profile->trace && !backend->ranges))
        return;
    struct dc_timing *timing = dc_arena_alloc(&device->arena, 1, sizeof *timing, &device->error);
    if (!timing)
        return;
    device->timing = timing;
    device->profile = profile;
    dc_profile_use_ranges(profile, backend->ranges);
    if (!profile->trace || backend->is_cpu)
        return;
    timing->anchor = backend->create_event(device, "clock read", true);
    timing->trial = backend->create_event(device, "clock read", true);
    set_anchor(device);
}

/* Whatever the two clocks say, work starts after it was queued and after the work before it, and
 * has ended when the host sees that. */
static void read_stopwatch(dc_device *device, stream_line *line, const stopwatch *watch) {
    const struct dc_timing *timing = device->timing;
    double start = timing->anchor_time +
                   device->backend->seconds_between(device, timing->anchor, watch->began);
    double length = device->backend->seconds_between(device, watch->began, watch->ended);
    if (device->error.status)
        return;
    dc_trace_span *span = watch->span;
    span->start = fmax(fmin(start, dc_now() - length), fmax(span->start, line->busy_until));
    span->end = line->busy_until = fmin(span->start + length, dc_now());
}

static void read_fired(dc_device *device, stream_line *line) {
    while (line->oldest && !device->error.status &&
           device->backend->has_fired(device, line->oldest->ended)) {
        stopwatch *watch = line->oldest;
        read_stopwatch(device, line, watch);
        line->oldest = watch->next;
        watch->next = device->timing->idle;
        device->timing->idle = watch;
    }
}

/* Where all are in use it makes another, and never waits for one. */
static stopwatch *take_stopwatch(dc_device *device) {
    struct dc_timing *timing = device->timing;
    for (dc_stream stream = 0; stream < DC_STREAMS && !timing->idle; stream++)
        read_fired(device, &timing->streams[stream]);
    stopwatch *watch = timing->idle;
    if (watch) {
        timing->idle = watch->next;
    } else if ((watch = dc_arena_alloc(&device->arena, 1, sizeof *watch, &device->error))) {
        watch->began = device->backend->create_event(device, "span began", true);
        watch->ended = device->backend->create_event(device, "span ended", true);
    }
    return watch;
}

void dc_timing_begin(dc_device *device, dc_stream stream, const char *name, int64_t bytes) {
    struct dc_timing *timing = device->timing;
    if (!timing)
        return;
    timing->queueing = dc_span_begin(
        device->profile,
        (dc_trace_span){.name = name, .row = DC_ROW_STREAMS + (int)stream, .bytes = bytes});
    stopwatch *watch = timing->queueing && timing->anchor ? take_stopwatch(device) : NULL;
    if (!watch)
        return;
    stream_line *line = &timing->streams[stream];
    watch->span = timing->queueing;
    watch->next = NULL;
    *(line->oldest ? &line->newest->next : &line->oldest) = watch;
    line->newest = watch;
    if (!device->error.status)
        device->backend->record(device, stream, watch->began);
}

void dc_timing_end(dc_device *device, dc_stream stream) {
    struct dc_timing *timing = device->timing;
    if (!timing)
        return;
    if (timing->queueing && timing->anchor && !device->error.status)
        device->backend->record(device, stream, timing->streams[stream].newest->ended);
    /* The CPU has done the work by now. A card's span stays open until its timers are read. */
    dc_span_end(device->profile, timing->anchor ? NULL : timing->queueing);
}

void dc_timing_settle(dc_device *device) {
    struct dc_timing *timing = device->timing;
    if (!timing || !timing->anchor)
        return;
    for (dc_stream stream = 0; stream < DC_STREAMS; stream++)
        read_fired(device, &timing->streams[stream]);
    if (device->profile->trace->cut_at == 0 && dc_now() - timing->anchor_time > ANCHOR_SECONDS)
        set_anchor(device);
}

static void destroy_event(dc_device *device, void *event) {
    if (event)
        device->backend->destroy_event(device, event);
}

static void destroy_all(dc_device *device, const stopwatch *watch) {
    for (; watch; watch = watch->next) {
        destroy_event(device, watch->began);
        destroy_event(device, watch->ended);
    }
}

void dc_timing_stop(dc_device *device) {
    struct dc_timing *timing = device->timing;
    if (!timing)
        return;
    for (dc_stream stream = 0; stream < DC_STREAMS; stream++)
        destroy_all(device, timing->streams[stream].oldest);
    destroy_all(device, timing->idle);
    destroy_event(device, timing->anchor);
    destroy_event(device, timing->trial);
    dc_profile_use_ranges(device->profile, NULL);
}
