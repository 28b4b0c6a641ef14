/* A server's rank: it waits for the scheduler's orders, and runs each job with its team. */
#pragma once

#include "device/memory_pool.h"
#include "run/job.h"
#include "service/message.h"

/* Starts zeroed, with the first two members set. */
typedef struct {
    dc_team *world;
    const dc_spool *spool;
    const dc_backend *gpu; /* or NULL */
    dc_fixed_placement fixed_placement;
    dc_memory_pool pool;
    atomic_bool interrupted, cancelled; /* the job that runs */
} dc_runner;

/* Collective. Takes the rank's card and cores for good, and starts the card. */
dc_status dc_runner_start(dc_runner *runner, dc_job *serve);

/* Collective on the order's ranks. The first of them replies. */
void dc_runner_run_job(dc_runner *runner, const dc_server_message *order, dc_error *error);

/* Takes orders until it is told to quit. Not collective. */
void dc_runner_serve(dc_runner *runner, dc_arena *arena, dc_error *error);
