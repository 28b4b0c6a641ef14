/* A context, and what every call on it does first and last. */
#pragma once

#include "base/c_locale.h"
#include "device/memory_pool.h"
#include "run/job.h"

#include <distcompute.h>
#include <fenv.h>

/* The state of the caller's thread that a call changes. */
typedef struct {
    locale_t locale;
    fenv_t floating_point;
    bool has_custom_modes;
    int threads;
} dc_caller;

/* A device that stays open from call to call. */
typedef struct {
    dc_job job;
    dc_memory_pool pool;
    dc_arena persistent; /* the device's own arena, swapped out during a call */
} dc_cached_device;

enum { DC_MOST_CALLER_STREAMS = 16 };

struct distcompute_context {
    dc_team team;
    dc_team self; /* a team of this rank alone, like MPI_COMM_SELF */
    bool usable, busy;
    atomic_bool interrupted;
    dc_caller caller;

    dc_job base_job; /* has the resources, the placement and the threads, but no device */
    dc_cached_device small, large;

    uintptr_t streams[DC_MOST_CALLER_STREAMS]; /* which the next call awaits */
    int stream_count;

    /* The results of the last call. */
    dc_error outcome;
    char warnings[4 * DC_MESSAGE_SIZE];
    dc_arena arena;
};

/* Not collective. If it succeeds, dc_call_end must follow. */
distcompute_status dc_call_begin(distcompute_context *context);

/* Agrees on the team's error, and makes it the call's outcome. */
distcompute_status dc_call_end(distcompute_context *context);

/* Call these before and after a callback into the caller's code. */
void dc_call_pause(distcompute_context *context);
void dc_call_resume(distcompute_context *context);
