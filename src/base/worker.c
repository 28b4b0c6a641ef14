#include "base/worker.h"

#include "base/c_locale.h"

#include <omp.h>

static void *work(void *argument) {
    dc_worker *worker = argument;
    /* The main thread's OpenMP threads use the rank's cores, so this one must start no more. */
    omp_set_num_threads(1);
    dc_use_c_locale();
    worker->task(worker->argument, &worker->error);
    atomic_store(&worker->finished, true);
    return NULL;
}

bool dc_worker_try(dc_worker *worker, void (*task)(void *, dc_error *), void *argument) {
    worker->task = task;
    worker->argument = argument;
    atomic_store(&worker->finished, false);
    worker->running = !pthread_create(&worker->thread, NULL, work, worker);
    return worker->running;
}

void dc_worker_start(dc_worker *worker, void (*task)(void *, dc_error *), void *argument) {
    if (!dc_worker_try(worker, task, argument))
        task(argument, &worker->error);
}

bool dc_worker_busy(dc_worker *worker) {
    return worker->running && !atomic_load(&worker->finished);
}

void dc_worker_join(dc_worker *worker, dc_error *error) {
    if (worker->running)
        pthread_join(worker->thread, NULL);
    worker->running = false;
    dc_error_adopt(error, &worker->error);
    worker->error.status = DC_OK;
}
