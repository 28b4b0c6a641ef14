#include "queue.h"

#include <stdatomic.h>
#include <stdlib.h>

void lazy_push(lazy_queue *queue, dc_stream stream, lazy_operation operation) {
    lazy_stream *line = &queue->streams[stream];
    lazy_operation *queued = malloc(sizeof *queued);
    if (!queued)
        abort();
    *queued = operation;
    *(line->first ? &line->last->next : &line->first) = queued;
    line->last = queued;
    line->queued++;
}

lazy_mark lazy_end_of(const lazy_queue *queue, dc_stream stream) {
    return (lazy_mark){stream, queue->streams[stream].queued};
}

bool lazy_reached(const lazy_queue *queue, lazy_mark mark) {
    return queue->streams[mark.stream].done >= mark.count;
}

static bool must_wait(const lazy_queue *queue, const lazy_operation *wait) {
    const dc_signal *signal = &wait->signal;
    return signal->counter ? !queue->device->error.status &&
                                 atomic_load((_Atomic uint64_t *)signal->counter) < signal->value
                           : !lazy_reached(queue, wait->awaited);
}

/* Runs a stream's next operation, if it has one that is not held up. */
static bool try_next(lazy_queue *queue, dc_stream stream) {
    lazy_stream *line = &queue->streams[stream];
    lazy_operation *operation = line->first;
    if (!operation || (!operation->run && must_wait(queue, operation)))
        return false;
    if (operation->run && !queue->device->error.status)
        operation->run(queue->device, operation);
    line->first = operation->next;
    line->done++;
    free(operation->arguments);
    free(operation);
    return true;
}

void lazy_stir(lazy_queue *queue) {
    /* One stream at a time races ahead, which finds more than an even mix does. */
    while (queue->seed && rand_r(&queue->seed) % 3 == 0) {
        dc_stream stream = (dc_stream)(rand_r(&queue->seed) % DC_STREAMS);
        while (try_next(queue, stream) && rand_r(&queue->seed) % 8)
            continue;
    }
}

const dc_signal *lazy_reach(lazy_queue *queue, lazy_mark mark) {
    for (lazy_stir(queue); !lazy_reached(queue, mark); lazy_stir(queue)) {
        dc_stream stream = mark.stream;
        while (!try_next(queue, stream)) {
            const lazy_operation *wait = queue->streams[stream].first;
            if (wait->signal.counter)
                return &wait->signal;
            stream = wait->awaited.stream;
        }
    }
    return NULL;
}
