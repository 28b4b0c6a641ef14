/* A thread beside each of a server's ranks, which reads its orders even while it computes. */
#include "base/worker.h"
#include "service/heartbeat.h"
#include "service/runner.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    dc_runner *runner;
    dc_server_message *seen, *next; /* the thread's own, and the one that it hands over */
    bool has_next, quits;
    pthread_mutex_t lock;
    pthread_cond_t changed;
} watcher;

static void copy_message(dc_server_message *to, const dc_server_message *from) {
    memcpy(to, from, sizeof *from + (size_t)from->count * sizeof *from->ranks);
}

/* The last job has ended on its leader before a new order comes, so its flags may be reset. */
static void hand_over(watcher *watcher, bool is_new, bool quits) {
    const dc_action action = quits ? DC_CHECKPOINT : (dc_action)watcher->seen->action;
    pthread_mutex_lock(&watcher->lock);
    atomic_store(&watcher->runner->interrupted, action != DC_CONTINUE);
    atomic_store(&watcher->runner->cancelled, action == DC_CANCEL);
    if (is_new)
        copy_message(watcher->next, watcher->seen);
    watcher->has_next |= is_new;
    watcher->quits = quits;
    if (is_new || quits)
        pthread_cond_signal(&watcher->changed);
    pthread_mutex_unlock(&watcher->lock);
}

static void watch_orders(void *argument, dc_error *error) {
    watcher *watcher = argument;
    const dc_team *world = watcher->runner->world;
    const dc_spool *spool = watcher->runner->spool;
    const dc_word name = dc_server_message_name(DC_ORDER, world->rank);
    const int watch = dc_watch_open(spool, &(const char *){name.text}, 1);
    bool signalled = false;
    int64_t serial = 0;
    for (double since = dc_now(), last_read = since;; dc_watch_wait(watch, since, INFINITY)) {
        if (!signalled && world->interrupted && atomic_load(world->interrupted))
            signalled = !dc_spool_write(spool, DC_SIGNAL_REQUEST, "", 0, &(dc_error){0});
        const bool whole =
            dc_server_message_read(spool, DC_ORDER, world->rank, world->size, watcher->seen);
        if (whole && watcher->seen->action == DC_QUIT)
            break;
        /* A read that fails may be a passing outage, so the rank keeps trying. */
        last_read = whole ? dc_now() : last_read;
        if (!whole &&
            (dc_spool_lacks(spool, name.text) || dc_now() > last_read + DC_OUTAGE_SECONDS)) {
            dc_error_set(error, DC_FAILED, "%s/%s has been removed, or cannot be read any more",
                         spool->path, name.text);
            dc_spool_write(spool, DC_SIGNAL_REQUEST, "", 0, &(dc_error){0});
            break;
        }
        const bool is_new = whole && watcher->seen->serial > serial;
        if (whole)
            hand_over(watcher, is_new, false);
        serial = is_new ? watcher->seen->serial : serial;
        since = is_new ? dc_now() : since;
    }
    hand_over(watcher, false, true);
    close(watch);
}

static bool await_order(watcher *watcher, dc_server_message *order) {
    pthread_mutex_lock(&watcher->lock);
    while (!watcher->has_next && !watcher->quits)
        pthread_cond_wait(&watcher->changed, &watcher->lock);
    const bool found = watcher->has_next;
    if (found)
        copy_message(order, watcher->next);
    watcher->has_next = false;
    pthread_mutex_unlock(&watcher->lock);
    return found;
}

void dc_runner_serve(dc_runner *runner, dc_arena *arena, dc_error *error) {
    const int ranks = runner->world->size;
    dc_worker thread = {0};
    dc_server_message *order = dc_server_message_create(ranks, arena, error);
    watcher watcher = {runner, dc_server_message_create(ranks, arena, error),
                       dc_server_message_create(ranks, arena, error),
                       .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (!error->status && !dc_worker_try(&thread, watch_orders, &watcher))
        dc_error_set(error, DC_FAILED, "cannot start a thread; see ulimit -u and -v");
    while (thread.running && await_order(&watcher, order))
        dc_runner_run_job(runner, order, error);
    dc_worker_join(&thread, error);
}
