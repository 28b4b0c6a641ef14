/* What a back end offers for moving data from its card to another rank's. Only the transports in
 * src/mpi use it. A function that takes `why` sets that, and leaves the device sound. */
#pragma once

#include "device/backend.h"

typedef struct {
    char bytes[64];
} dc_ipc_handle;

/* A stream raises a counter to a value, or waits until it has at least that. */
typedef struct {
    uint64_t *counter;
    uint64_t value;
    bool waits;
} dc_signal;

typedef struct {
    void *to;
    const void *from;
    int64_t bytes;
} dc_copy;

/* Memory that the processes of a node share. */
typedef struct dc_ipc {
    /* Device memory that others may open by the handle; or NULL. They must close it first. */
    void *(*create)(dc_device *device, int64_t bytes, dc_ipc_handle *handle, dc_error *why);
    void (*destroy)(dc_device *device, void *memory);
    void *(*open)(dc_device *device, const dc_ipc_handle *handle, dc_error *why);
    void (*close)(dc_device *device, void *memory);

    /* Returns the address at which streams see counters in the host's memory; or NULL. */
    void *(*map)(dc_device *device, void *counters, int64_t bytes, dc_error *why);
    void (*unmap)(dc_device *device, void *counters);

    /* In their order. A counter rises only once the stream's earlier writes can be seen. */
    void (*signal)(dc_device *device, dc_stream stream, const dc_signal *signals, int count);
    /* In any order. With `adds`, 64-bit integers are added to those that are there. */
    void (*copy)(dc_device *device, dc_stream stream, const dc_copy *copies, int count, bool adds);

    /* Whether the card will do no more work. Any thread may ask. */
    bool (*is_dead)(const dc_device *device);
} dc_ipc;

typedef struct {
    char bytes[128];
} dc_nccl_id;

typedef struct {
    int peer;
    bool sends;
    void *memory;
    int64_t bytes;
} dc_nccl_message;

/* NCCL, with calls that never wait for another rank. */
typedef struct dc_nccl {
    void (*load)(dc_error *why);
    void (*make_id)(dc_nccl_id *id, dc_error *why);
    void *(*start)(const dc_nccl_id *id, int rank, int ranks, dc_error *why);
    void (*post)(dc_device *device, dc_stream stream, void *communicator,
                 const dc_nccl_message *messages, int count, dc_error *why);
    /* Whether the last `start` or `post` is still under way on the host. */
    bool (*is_busy)(void *communicator, dc_error *why);
    /* Also ends the work that it has on the card. */
    void (*abort)(void *communicator);
} dc_nccl;
