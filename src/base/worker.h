/* Runs one task on a background thread. The task must not call MPI, CUDA or HDF5. */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Starts zeroed, and can be used again after it is joined. */
typedef struct {
    void (*task)(void *argument, dc_error *error);
    void *argument;
    pthread_t thread;
    bool running;
    atomic_bool finished;
    dc_error error;
} dc_worker;

/* Returns false if no thread can be created. */
bool dc_worker_try(dc_worker *worker, void (*task)(void *, dc_error *), void *argument);

/* If no thread can be created, the task runs before this returns. */
void dc_worker_start(dc_worker *worker, void (*task)(void *, dc_error *), void *argument);

/* Whether joining would have to wait. */
bool dc_worker_busy(dc_worker *worker);

/* Waits for the task, if there is one, and moves its error into `error`. */
void dc_worker_join(dc_worker *worker, dc_error *error);
