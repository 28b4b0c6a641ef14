/* What the lazy card, its kernels and its IPC need of each other. */
#pragma once

#include "queue.h"

#include <pthread.h>

typedef struct {
    char *base;
    int64_t used;
} lazy_pool;

typedef struct {
    pthread_mutex_t lock; /* against the thread in ipc.c */
    lazy_queue queue;
    lazy_pool pools[2];         /* by dc_memory */
    int64_t starts[64], blocks; /* the first blocks of device memory, which a trial may give back */
    bool lent;                  /* to MPI */
    int64_t kernels;
    struct lazy_ipc *ipc;
    struct lazy_graph *recording; /* or NULL */
} lazy_state;

static inline lazy_state *lazy_state_of(dc_device *device) {
    return device->state;
}

double lazy_setting(const char *name, double otherwise);
bool lazy_skips(const char *event, const char *waiter);

/* Whether that variable of the environment names this rank. */
bool lazy_is_rank(const char *name);
double lazy_scale(void);

/* Each of these two may set the device's error. */
void lazy_require(dc_device *device, dc_memory kind, const void *memory, int64_t bytes);
void lazy_count_kernel(dc_device *device);

void lazy_enqueue(dc_device *device, dc_stream stream, lazy_operation operation);

void lazy_launch(dc_device *device, dc_stream stream, const dc_kernel *kernel,
                 const void *arguments);

void lazy_run_copy(dc_device *device, const lazy_operation *operation);
void lazy_run_bad_copy(dc_device *device, const lazy_operation *operation);

/* Runs what the mark needs. Returns false if another card holds it up, and has then asked that. */
bool lazy_advance(dc_device *device, lazy_mark mark);

extern const dc_graphs lazy_graphs;
/* Takes a launch in place of the stream, while a graph is recorded. */
void lazy_record_launch(dc_device *device, const dc_kernel *kernel, const void *arguments);

extern const dc_ipc lazy_ipc_table;
void lazy_demand(dc_device *device, dc_signal wait);
/* Advances to a mark that another card holds up. */
void lazy_await(dc_device *device, lazy_mark mark);
