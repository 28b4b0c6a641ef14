/* Streams that put their work off for as long as the rules allow. */
#pragma once

#include "device/kernel.h"
#include "device/peers.h"

/* A point in a stream: its first `count` operations. */
typedef struct {
    dc_stream stream;
    int64_t count;
} lazy_mark;

typedef struct lazy_operation {
    struct lazy_operation *next;
    /* NULL for a wait, which is for a counter if the signal has one. */
    void (*run)(dc_device *device, const struct lazy_operation *operation);
    void *arguments; /* a kernel's, which the queue frees */
    dc_signal signal;
    union {
        lazy_mark awaited;
        struct {
            void *to;
            const void *from;
            int64_t count;
        } span;
        const dc_kernel *kernel;
    };
} lazy_operation;

typedef struct {
    lazy_operation *first, *last;
    int64_t queued, done;
} lazy_stream;

typedef struct {
    dc_device *device;
    lazy_stream streams[DC_STREAMS];
    unsigned seed; /* 0 for as late as can be; else a random legal order */
} lazy_queue;

void lazy_push(lazy_queue *queue, dc_stream stream, lazy_operation operation);
lazy_mark lazy_end_of(const lazy_queue *queue, dc_stream stream);
bool lazy_reached(const lazy_queue *queue, lazy_mark mark);

/* Runs what the mark needs, and in the late order nothing else. Returns the wait for another
 * card's counter that holds it up, or NULL if it has got there. */
const dc_signal *lazy_reach(lazy_queue *queue, lazy_mark mark);

/* In a random order, runs a few operations that are ready. */
void lazy_stir(lazy_queue *queue);
