#include "run/tile_queue.h"

#include "host/backend.h"

/* The static functions are called with the lock held, and let go of it while they work. */

static void keep_error(dc_tile_queue *queue, int64_t tile, const dc_error *error) {
    if (!error->status || (queue->error.status && queue->failed_tile <= tile))
        return;
    queue->error = *error;
    queue->failed_tile = tile;
    /* Shared tiles go on, empty, until the ranks agree: their messages are expected. */
    if (!queue->work->share)
        queue->end_tile = queue->next_tile;
}

static void do_portion(dc_tile_queue *queue, dc_queue_slot *slot) {
    const dc_tile_work *work = queue->work;
    const bool loading = slot->state == DC_SLOT_LOADING;
    /* An earlier tile is still loaded, so that the error reported is the first in the file. */
    const bool skip = queue->error.status && (!loading || slot->host.index > queue->failed_tile);
    dc_portion portion = {slot->begun++,
                          loading && queue->pipeline->main_thread_loads ? 1 : queue->portions};
    dc_error error = {0};
    pthread_mutex_unlock(&queue->lock);
    if (!skip)
        (loading ? work->load : work->store)(work->work, &slot->host, portion, &error);
    pthread_mutex_lock(&queue->lock);
    keep_error(queue, slot->host.index, &error);
    if (++slot->ended == portion.count) {
        slot->state = loading ? DC_SLOT_LOADED : DC_SLOT_FREE;
        pthread_cond_broadcast(&queue->changed);
    }
}

static dc_queue_slot *assign_tile(dc_tile_queue *queue) {
    if (!queue->pipeline->slots || queue->next_tile == queue->end_tile)
        return NULL;
    dc_queue_slot *slot = &queue->slots[queue->assigned % queue->pipeline->slots];
    if (slot->state != DC_SLOT_FREE)
        return NULL;
    queue->assigned++;
    slot->host.index = queue->next_tile++;
    slot->state = DC_SLOT_LOADING;
    slot->begun = slot->ended = 0;
    return slot;
}

/* The oldest slot first: it holds the others up. */
static dc_queue_slot *find_portion(dc_tile_queue *queue) {
    const dc_pipeline *pipeline = queue->pipeline;
    for (int age = 0; age < pipeline->slots; age++) {
        dc_queue_slot *slot = &queue->slots[(queue->assigned + age) % pipeline->slots];
        if (slot->begun < queue->portions &&
            (slot->state == DC_SLOT_STORING ||
             (slot->state == DC_SLOT_LOADING && !pipeline->main_thread_loads)))
            return slot;
    }
    return pipeline->main_thread_loads ? NULL : assign_tile(queue);
}

static bool take_tile(dc_tile_worker *worker) {
    dc_tile_queue *queue = worker->queue;
    const dc_tile_work *work = queue->work;
    if (!queue->pipeline->host_takes_tiles || queue->next_tile == queue->end_tile)
        return false;
    worker->own.index = queue->next_tile++;
    pthread_mutex_unlock(&queue->lock);
    dc_device host; /* each thread has its own, since a device keeps one error */
    dc_device_open(&host, &dc_host_backend, 0, queue->isa);
    work->load(work->work, &worker->own, (dc_portion){0, 1}, &host.error);
    if (!host.error.status) {
        work->compute(work->work, &host, &worker->own);
        work->store(work->work, &worker->own, (dc_portion){0, 1}, &host.error);
    }
    pthread_mutex_lock(&queue->lock);
    queue->host_tiles++;
    keep_error(queue, worker->own.index, &host.error);
    pthread_cond_broadcast(&queue->changed);
    return true;
}

void dc_tile_worker_task(void *argument, dc_error *unused) {
    dc_tile_worker *worker = argument;
    dc_tile_queue *queue = worker->queue;
    pthread_mutex_lock(&queue->lock);
    for (;;) {
        dc_queue_slot *slot = find_portion(queue);
        if (slot)
            do_portion(queue, slot);
        else if (take_tile(worker))
            continue;
        else if (queue->closing)
            break;
        else
            pthread_cond_wait(&queue->changed, &queue->lock);
    }
    pthread_mutex_unlock(&queue->lock);
}

void dc_queue_open(dc_tile_queue *queue, int64_t tiles) {
    queue->next_tile = queue->assigned = queue->host_tiles = 0;
    queue->end_tile = tiles;
    queue->closing = false;
}

bool dc_queue_take_tile(dc_tile_worker *worker) {
    pthread_mutex_lock(&worker->queue->lock);
    bool taken = take_tile(worker);
    pthread_mutex_unlock(&worker->queue->lock);
    return taken;
}

dc_queue_slot *dc_queue_await(dc_tile_queue *queue, int64_t nth) {
    dc_queue_slot *slot = &queue->slots[nth % queue->pipeline->slots];
    pthread_mutex_lock(&queue->lock);
    while (nth < queue->assigned ? slot->state != DC_SLOT_LOADED
                                 : queue->next_tile < queue->end_tile) {
        if (queue->pipeline->main_thread_loads && assign_tile(queue))
            do_portion(queue, slot);
        else
            pthread_cond_wait(&queue->changed, &queue->lock);
    }
    slot = nth < queue->assigned ? slot : NULL;
    pthread_mutex_unlock(&queue->lock);
    return slot;
}

void dc_queue_release(dc_tile_queue *queue, dc_queue_slot *slot) {
    pthread_mutex_lock(&queue->lock);
    slot->state = DC_SLOT_STORING;
    slot->begun = slot->ended = 0;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

bool dc_queue_fail(dc_tile_queue *queue, const dc_error *error) {
    pthread_mutex_lock(&queue->lock);
    keep_error(queue, queue->next_tile, error);
    bool failed = queue->error.status;
    pthread_mutex_unlock(&queue->lock);
    return failed;
}

void dc_queue_close(dc_tile_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->end_tile = queue->next_tile;
    queue->closing = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}
